package plumb

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/blocking"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Options say which objects to look at, and how closely. The zero value is
// every cluster-scoped referrer and the Ingresses and routes in "default", fully probed.
type Options struct {
	// Objects are written as for kubectl: "ingress", "apiservice/v1beta1.metrics.k8s.io". None means every kind.
	Objects []string
	// Selector is a label selector on the referring objects.
	Selector string

	// Namespace narrows the run to that namespace's Ingresses and routes, and to the
	// cluster-scoped references whose Service is in it.
	Namespace string
	// AllNamespaces overrides Namespace.
	AllNamespaces bool
	// DefaultNamespace is the kubeconfig's namespace. Without Namespace, Ingresses and routes are read from it.
	// Dry runs are tried there first.
	DefaultNamespace string

	// Probe defaults to ProbeCall.
	Probe ProbeLevel
	// DialExternal lets plumb connect, from where it runs, to the hosts that webhook URLs and ExternalName Services name.
	DialExternal bool
	// RequestIngress also sends a GET for each host and path from here to the address of its Ingress or route.
	// That tests the load balancer as this machine sees it.
	RequestIngress bool
	// Hops makes each result carry its Trace: every hop and replica, passed or failed. It adds no request.
	Hops bool

	// Settings come from [ReadSettings].
	Settings Settings

	// Context names the cluster in the report, beside the API server's URL.
	Context string
	// Commands says how to write the commands that a report suggests.
	Commands Commands

	// Progress, if set, is called on the caller's goroutine whenever the progress changes.
	Progress func(Progress)
}

// Commands says how to write suggested commands, so that they reach the cluster that was checked. The zero value adds no flags.
type Commands struct {
	// Kubectl and PlumbCheck are the first words of those commands, such as {"kubectl", "--context=prod"}. plumb quotes them.
	Kubectl, PlumbCheck []string
	// BackupPrefix starts the name of each file that a command saves.
	BackupPrefix string
}

// ProbeLevel says how far plumb goes beyond reading objects.
type ProbeLevel string

const (
	// ProbeNone reads objects only.
	ProbeNone ProbeLevel = "none"
	// ProbeConnect also connects to each replica and verifies its certificate.
	ProbeConnect ProbeLevel = "connect"
	// ProbeCall also sends each replica what the API server would, and has the API server make a real call.
	// It sends a HEAD request for each host of an Ingress or a route, through its controller.
	ProbeCall ProbeLevel = "call"
)

// Progress says what a run is doing now.
type Progress struct {
	// Text is a short phrase, such as "reading the cluster".
	Text string
	// Unmet lists what a [Wait] is waiting for, by step.
	Unmet []Unmet
}

// Errors to test for with [errors.Is].
var (
	// ErrNotFound means that an object or namespace that was asked for by name does not exist.
	ErrNotFound = engine.ErrNotFound
	// ErrForbidden means that the user lacks a permission without which the job cannot be done.
	ErrForbidden = engine.ErrForbidden
)

// Check follows every reference in scope once. A fault in the cluster is a
// result in the report, not an error: see [finding.Report.Fails].
//
// The config's Timeout, if set, is how long to wait for data from the API server or for a credential plugin.
// With [ErrForbidden] there may be a report as well.
func Check(ctx context.Context, config *rest.Config, options Options) (*finding.Report, error) {
	job, err := options.parse()
	if err != nil {
		return nil, err
	}
	job.Client, err = connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer job.Client.Close()
	report, err := engine.Check(ctx, job, options.reportActivity)
	job.Describe(report)
	return report, withPendingCredentials(job.Client, err)
}

func (o Options) reportActivity(activity string) { o.reportProgress(Progress{Text: activity}) }

func (o Options) reportProgress(progress Progress) {
	if o.Progress != nil {
		o.Progress(progress)
	}
}

// Validate checks the options. It needs no cluster.
func (o Options) Validate() error {
	_, err := o.parse()
	return err
}

// namespace is the default for objects that have none.
func (o Options) namespace() string {
	return cmp.Or(o.Namespace, o.DefaultNamespace, metav1.NamespaceDefault)
}

// parse turns the options into the engine's job, without a client.
func (o Options) parse() (job engine.Job, err error) {
	level := cmp.Or(o.Probe, ProbeCall)
	if level != ProbeNone && level != ProbeConnect && level != ProbeCall {
		return job, fmt.Errorf("unknown probe level %q: use none, connect or call", level)
	}
	home := o.namespace()
	job.Probes = probe.Options{
		Level: probe.Level(level), Apps: true, DialExternal: o.DialExternal, RequestIngress: o.RequestIngress, Home: home,
	}
	job.Settings = o.Settings.parsed
	job.Context, job.Hops, job.Commands = o.Context, o.Hops, trace.CommandStyle(o.Commands)

	namespace, servicesIn := "", ""
	if !o.AllNamespaces {
		namespace, servicesIn = home, o.Namespace
	}
	job.Selection, err = engine.ParseSelection(kinds.All(), o.Objects, namespace, o.Selector)
	job.Selection.ServicesIn = servicesIn
	return job, err
}

// connect makes a client. It sends no request.
func connect(ctx context.Context, config *rest.Config) (*kube.Client, error) {
	if config == nil {
		return nil, errors.New("no cluster configuration")
	}
	// kube.New reads the files that the config names, and any of them may be a FIFO.
	return blocking.Call(ctx, "a token or certificate file", config.Timeout, func() (*kube.Client, error) { return kube.New(config) })
}

// withPendingCredentials adds the cause to a timeout or cancellation that came while requests were waiting for credentials.
func withPendingCredentials(client *kube.Client, err error) error {
	if _, explained := errors.AsType[*blocking.Error](err); explained {
		return err
	}
	gaveUp := errors.Is(err, ErrTimeout) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	source := client.PendingCredentials()
	if !gaveUp || source == "" {
		return err
	}
	return &blocking.Error{What: source, Err: err}
}
