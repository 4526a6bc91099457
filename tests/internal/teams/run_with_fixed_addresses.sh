#!/bin/sh
# Runs a program built with ThreadSanitizer. Older runtimes stop at start-up with "unexpected memory
# mapping" when the kernel randomises more than 28 bits of an address, so this turns randomisation
# off. Where a container forbids that, it starts the program again until the layout happens to fit.

if setarch "$(uname -m)" -R true 2>/dev/null; then
  exec setarch "$(uname -m)" -R "$@"
fi
for _ in $(seq 2000); do
  output=$("$@" 2>&1)
  status=$?
  case $output in
    *"[==========]"*) break ;;
    "" | *"unexpected memory mapping"* | *"incompatible memory layout"*) ;;
    *) break ;;
  esac
done
printf '%s\n' "$output"
exit "$status"
