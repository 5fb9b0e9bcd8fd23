#!/bin/sh
# Runs a program under Wine, whose services start first and outlast it. If the program started them, they would hold
# its output open until they shut down, so CTest would start the next test at just that moment, and Wine would refuse it.
{ wineserver --persistent=60 && wineboot; } >/dev/null 2>&1 </dev/null
exec wine "$@"
