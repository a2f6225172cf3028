# An MCP server with one tool, `run`, which runs its argument `line` and gives the last line printed.
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }

while IFS= read -r message; do
    id=${message#*\"id\":}
    id=${id%%,*}
    case $message in
    *'"initialize"'*)
        reply '{"protocolVersion":"2024-11-05","serverInfo":{"name":"n","version":"1"},"capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) reply '{"tools":[{"name":"run","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*)
        line=${message#*\"line\":\"}
        if text=$(bash -c "${line%%\"*}" 2>&1 </dev/null); then failed=false; else failed=true; fi
        text=$(printf %s "$text" | tail -n 1 | tr -d '"\\\r')
        reply "{\"isError\":$failed,\"content\":[{\"type\":\"text\",\"text\":\"$text\"}]}" ;;
    esac
done
