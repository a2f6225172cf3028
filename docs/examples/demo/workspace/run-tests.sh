# The server needs its port, and a gigabyte of memory.
passed=0 failed=0
for line in 'port = 8443' 'memory_limit = 1G'; do
    if grep -q "$line" server.conf; then passed=$((passed + 1)); else failed=$((failed + 1)); fi
done
echo "$failed failed, $passed passed"
[ "$failed" = 0 ]
