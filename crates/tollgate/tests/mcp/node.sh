# A scripted MCP server. It notes what it is sent in `log`, and reads its tool list from `page1` and `page2`.
# A file named `result` replaces its usual answer.
echo start >>log
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
refuse() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"%s"}}\n' "$id" "$1"; }
say() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
filler() { head -c "$1" /dev/zero | tr '\0' x; }

echo 'a banner that is not JSON'
while IFS= read -r line; do
    printf '%s\n' "$line" >>log
    id=${line#*\"id\":}
    id=${id%%,*}
    case $line in
    *'"initialize"'*)
        if [ -e modern ]; then refuse 'no handshake'; continue; fi
        reply '{"protocolVersion":"2024-11-05","serverInfo":{"name":"n","version":"1"},"capabilities":{"tools":{},"experimental":{"tollgate/questions":{}}}}' ;;
    *'"server/discover"'*)
        reply '{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"ttlMs":0,"cacheScope":"private"}' ;;
    *'"tools/list"'*'"cursor"'*) reply "$(cat page2)" ;;
    *'"tools/list"'*) reply "$(cat page1)" ;;
    *'"name":"crash"'*) echo "out of memory with $API_TOKEN" >&2; exit 3 ;;
    *'"name":"slow"'*) ;;
    *'"name":"hang"'*) sleep 100 ;;
    *'"name":"long"'*) say "$(filler 100000)" ;;
    *'"name":"flood"'*) say "$(filler 9000000)" ;;
    *'"name":"fail"'*) reply '{"isError":true,"content":[{"type":"text","text":"no such row"}]}' ;;
    *'"name":"noisy"'*) filler 1000000 >&2; say quiet ;;
    *'"name":"env"'*) say "$(pwd) $(env | tr '\n' ' ')" ;;
    *'"progress":"'*)
        token=${line#*\"progressToken\":}
        printf '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1,"total":2,"message":"half\\u001b"}}\n' "${token%%[,\}]*}" ;;
    *'"then":"'*) echo '{"tools":[]}' >page1; say ran; echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}' ;;
    *'"tools/call"'*) if [ -e result ]; then reply "$(cat result)"; else say ran; fi ;;
    esac
done
