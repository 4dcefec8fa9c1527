# Makes the reference runnable and not readable, as root in a task's cleanroom image.
set -eu
cd /workspace
if [ ! -f executable ] || [ -L executable ]; then
    echo "It has no file /workspace/executable."
    exit 1
fi
if [ "$(head -c 2 executable)" = '#!' ]; then
    echo "Its reference is a script, and whoever may run a script can read it."
    exit 1
fi
# Its history, or a second copy, would give away what the mode hides.
rm -rf .git
find . -type f -size "$(wc -c <executable)c" ! -samefile executable -exec cmp -s executable {} \; -delete
chown -hR 0:0 .
chmod -R a+rX,go-w .
chmod 111 executable
