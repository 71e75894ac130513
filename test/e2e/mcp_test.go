package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/mcpserver"
)

type mcpClient struct{ *mcp.ClientSession }

func startMCP(t *testing.T, cmd *exec.Cmd) mcpClient {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	must(t, err)
	return mcpClient{session}
}

// text calls a tool, and returns the text of its result.
func (c mcpClient) text(t *testing.T, tool, arguments string, wantError bool) string {
	t.Helper()
	result, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	must(t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != wantError || (result.StructuredContent == nil) != wantError {
		t.Fatalf("%s %s: %s", tool, arguments, text)
	}
	return text
}

func (c mcpClient) expect(t *testing.T, status, tool, arguments string) (out mcpserver.Output) {
	t.Helper()
	text := c.text(t, tool, arguments, false)
	must(t, json.Unmarshal([]byte(text), &out))
	if string(out.Status) != status || len(out.Data.Causes) == 0 {
		t.Fatalf("%s %s: want %s, got %s", tool, arguments, status, text)
	}
	return out
}

func TestMCP(t *testing.T) {
	hook, gone := cluster.NewApp("mcp-hook", lab.Validating), withoutBackend(cluster.NewApp("mcp-gone", lab.Ingress))
	installApps(t, hook, gone)
	confirmWorking(t, hook)
	theHook := `"objects": ["` + argumentFor(hook) + `"]`

	t.Run("every tool", func(t *testing.T) {
		client := startMCP(t, cluster.Laptop(t.Context(), plumbBinary, "mcp", "-v=4"))
		defer func() { must(t, client.Close()) }()
		var names []string
		for tool, err := range client.Tools(t.Context(), nil) {
			must(t, err)
			if tool.Annotations.ReadOnlyHint && tool.OutputSchema != nil {
				names = append(names, tool.Name)
			}
		}
		if !slices.Equal(names, []string{"check", "explain", "impact", "wait", "why"}) {
			t.Errorf("the read-only tools with a schema are %q", names)
		}
		if got := client.expect(t, "failed", "check", `{}`).Data.Causes[0].First; got.Namespace != gone.Name || got.Reason != finding.ServiceNotFound {
			t.Errorf("check: the worst is %+v", got)
		}
		if got := client.expect(t, "passed", "why", `{"about": "`+argumentFor(hook)+`"}`).Data.Causes[0].First; len(got.Trace.Replicas) == 0 {
			t.Errorf("why: %+v", got)
		}
		if got := client.expect(t, "failed", "impact", `{"object": "namespace/mcp-hook"}`); len(got.Data.Order) == 0 {
			t.Errorf("impact: %+v", got)
		}
		if got := client.expect(t, "passed", "wait", `{`+theHook+`}`).Data.Causes[0].First; got.Evidence != finding.EndToEnd {
			t.Errorf("wait: %+v", got)
		}
		client.expect(t, "failed", "wait", `{"objects": ["`+argumentFor(gone)+`"], "namespace": "mcp-gone", "timeoutSeconds": 1}`)
		client.expect(t, "failed", "wait", `{"objects": ["ingress/absent"], "timeoutSeconds": 0}`)
		must(t, labtest.Contains(client.text(t, "explain", `{"reason": "ServiceNotFound"}`, false), `"meaning"`))
		must(t, labtest.Contains(client.text(t, "explain", `{}`, false), `"ServiceNotFound"`))

		for _, bad := range [][3]string{
			{"check", `{"objects": ["ingress/absent"]}`, "is data"}, {"check", `{"reason": "Nope"}`, "unknown reason"},
			{"check", `{"probe": "CALL"}`, "unknown probe level"}, {"check", `{"dialExternal": true}`, "dialExternal"},
			{"wait", `{` + theHook + `, "timeoutSeconds": 601}`, "at most 600"}, {"wait", `{}`, "nothing to wait for"},
			{"impact", `{"object": ""}`, "could not"}, {"why", `{"about": ""}`, "could not"},
		} {
			must(t, labtest.Contains(client.text(t, bad[0], bad[1], true), bad[2]))
		}
	})

	t.Run("no call exceeds the server's probe level", func(t *testing.T) {
		var sent atomic.Int32
		server := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if r.Method != http.MethodGet || strings.Contains(r.URL.Path, "/proxy") {
				sent.Add(1)
			}
			apiServer.ServeHTTP(w, r)
		})
		cmd := exec.CommandContext(t.Context(), plumbBinary, "mcp", "--probe=none", server)
		cmd.Env = []string{"KUBECONFIG=" + os.DevNull}
		client := startMCP(t, cmd)
		defer func() { must(t, client.Close()) }()
		for tool, arguments := range map[string]string{"check": theHook, "wait": theHook, "why": `"about": "` + argumentFor(hook) + `"`} {
			client.expect(t, "passed", tool, `{`+arguments+`}`)
			must(t, labtest.Contains(client.text(t, tool, `{"probe": "connect", `+arguments+`}`, true), "--probe=none"))
		}
		if sent.Load() > 0 {
			t.Errorf("%d requests were more than reads", sent.Load())
		}
	})
}
