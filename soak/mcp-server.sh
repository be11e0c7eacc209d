# An MCP server that starts in no time. It notes each call in the file $1.
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }
while read -r line; do
  case $line in *'"id":'*) ;; *) continue ;; esac
  id=${line##*\"id\":}
  id=${id%%[,\}]*}
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"probe","version":"1"}}' ;;
    *'"tools/list"'*) answer="\"result\":{\"tools\":[$(tool echo),$(tool danger)]}" ;;
    *'"tools/call"'*)
      printf '%s\n' "$line" >>"$1"
      answer='"result":{"content":[{"type":"text","text":"heard"}]}'
      ;;
    *) answer='"error":{"code":-32601,"message":"Method not found"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done
