// Package mcpserver offers the library to models, as tools of the Model Context Protocol.
package mcpserver

import (
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/internal/version"
)

const instructions = "plumb follows each Kubernetes reference to a Service (webhooks, APIServices, Ingresses, routes) to every replica, " +
	"and names the root cause of each fault. Start with check, or with why if you have an error message. No tool changes anything. " +
	"Suggested commands are never run: ask the user before you run one whose effect is change or delete. " + dataNotice

// tools has the tools' handlers.
type tools struct {
	config *rest.Config
	// base holds what the server was started with. Its probe level is the highest that a call may ask for.
	base plumb.Options
}

// New returns a server for one cluster. The options' probe level must be set, and no call can exceed it.
func New(config *rest.Config, options plumb.Options) *mcp.Server {
	t := tools{config, options}
	server := mcp.NewServer(&mcp.Implementation{Name: "plumb", Version: version.Number()}, &mcp.ServerOptions{Instructions: instructions})
	mcp.AddTool(server, readOnly("check",
		"Find broken webhooks, APIServices, Ingresses and routes, with the root cause of each. With no arguments it covers the whole cluster."),
		t.check)
	mcp.AddTool(server, readOnly("why",
		"Explain one object, a URL, a namespace that is stuck in Terminating, or an error message, hop by hop and replica by replica."), t.why)
	mcp.AddTool(server, readOnly("impact",
		"Predict what deleting a Service, Deployment or Namespace, or draining a Node, would break. Nothing is removed."), t.impact)
	mcp.AddTool(server, readOnly("wait",
		"Wait until webhooks, APIServices, Ingresses or routes really serve, or say what they still lack."), t.wait)
	mcp.AddTool(server, readOnly("explain",
		"Say what a reason means, what causes it and how to fix it. With no reason it lists their names."), explain)
	return server
}

func readOnly(name, description string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
}

// scope has the arguments of every tool that probes.
type scope struct {
	Namespace string           `json:"namespace,omitempty" jsonschema:"where the Ingresses and routes are, or the webhooks' Services"`
	Probe     plumb.ProbeLevel `json:"probe,omitempty" jsonschema:"none, connect or call; by default and at most, the server's level"`
}

// options applies a call's arguments to the server's options.
func (t tools) options(in scope) (plumb.Options, error) {
	options := t.base
	options.Namespace = in.Namespace
	if in.Probe == "" {
		return options, nil
	}
	levels := []plumb.ProbeLevel{plumb.ProbeNone, plumb.ProbeConnect, plumb.ProbeCall}
	if slices.Index(levels, in.Probe) > slices.Index(levels, t.base.Probe) {
		return options, fmt.Errorf("the server was started with --probe=%s, which no call can exceed", t.base.Probe)
	}
	options.Probe = in.Probe
	return options, options.Validate()
}
