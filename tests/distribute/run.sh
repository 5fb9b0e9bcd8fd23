#!/bin/bash
# run.sh PROGRAM [MPIRUN]: runs ranks.cpp's cases under Open MPI, on this machine's shared memory and loopback alone.
set -u
program=$1 mpirun=${2:-mpirun}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_btl_vader_single_copy_mechanism=none # containers may not read another process's memory
passed=0 failed=0

# expect ok|error PATTERN RANKS FOLDER [CASE]: the job must end that way, in time, and print a line with the pattern.
expect() {
  local output status outcome=error
  output=$(timeout 100 "$mpirun" --oversubscribe --bind-to none -n "$3" "$program" "$folder/$4" "${@:5}" 2>&1)
  status=$?
  case $status in 0) outcome=ok ;; 124) outcome=hang ;; esac
  if [[ $outcome == "$1" ]] && grep -E "$2" <<<"$output"; then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    printf '%s\nFAILED with status %s: %s\n' "$output" "$status" "$*"
  fi
}

expect ok ' 0 failed' 2 two
if [[ -n ${WEFT_TEST_DEVICE:-} ]]; then exit "$failed"; fi # the other cases are the same on any device
expect ok ' 0 failed' 3 three
# Each job that ends early is resumed on another number of ranks.
expect error 'the disk is on fire' 2 thrown throw
expect ok ' 0 failed' 3 thrown resume
expect error 'rank 2 .*signal 9' 3 killed die
expect ok ' 0 failed' 2 killed resume
expect error 'rank 2 has finished, but' 3 left return
expect ok ' 0 failed' 1 left resume
expect error 'it has waited 5 s' 2 stuck hang

echo "$passed passed, $failed failed"
[[ $failed == 0 ]]
