#!/bin/sh
# Find a Python that TensorFlow supports, and have it bring .venv up to date.
set -eu

supported='import ensurepip, sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))'

if [ -n "${PYTHON:-}" ]; then
    set -- "$PYTHON"
else
    set -- .venv/bin/python python3 python3.14 python3.13 python3.12 python3.11 python
fi
for python in "$@"; do
    if "$python" -I -c "$supported" 2>/dev/null; then
        exec "$python" -I scripts/install.py
    fi
done

echo "The study needs a Python from 3.11 to 3.14, which are the versions that the lock covers." >&2
echo "It must include ensurepip (on Debian, the python3-venv package). Tried: $*." >&2
echo "Install one and name it, as in PYTHON=python3.12, or use environment.yml." >&2
exit 1
