package plumb

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe"
)

// Options say which objects to look at, and how closely. The zero value is
// every cluster-scoped referrer and the Ingresses and routes in "default", fully probed.
type Options struct {
	// Objects are as kubectl takes them: "ingress", "apiservice/v1beta1.metrics.k8s.io". None means every kind.
	Objects []string
	// Selector is a label selector on the referring objects.
	Selector string

	// Namespace narrows the run to that namespace's Ingresses and routes, and to the
	// cluster-scoped references whose Service is in it.
	Namespace string
	// AllNamespaces overrides Namespace.
	AllNamespaces bool
	// DefaultNamespace is the kubeconfig's. It is where Ingresses and routes are looked for without Namespace, and where dry runs are tried first.
	DefaultNamespace string

	// Probe defaults to ProbeCall.
	Probe ProbeLevel
	// DialExternal lets plumb connect, from where it runs, to the hosts that webhook URLs and ExternalName Services name.
	DialExternal bool
	// Hops makes each result carry its Trace: every hop and replica, passed or failed. It adds no request.
	Hops bool

	// Progress, if set, is called on the caller's goroutine whenever there is something new to say.
	Progress func(Progress)
}

// ProbeLevel says how far plumb goes beyond reading objects.
type ProbeLevel string

const (
	// ProbeNone reads objects only.
	ProbeNone ProbeLevel = "none"
	// ProbeConnect also connects to each replica and verifies its certificate.
	ProbeConnect ProbeLevel = "connect"
	// ProbeCall also sends each replica what the API server would, and has the API server make a real call.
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
// The config's Timeout, if set, is how long a read may hear nothing from the API server.
// With [ErrForbidden] there may be a report as well.
func Check(ctx context.Context, config *rest.Config, options Options) (*finding.Report, error) {
	job, err := options.parse()
	if err != nil {
		return nil, err
	}
	if job.Client, err = connect(config); err != nil {
		return nil, err
	}
	defer job.Client.Close()
	return engine.Check(ctx, job, func(doing string) { options.tell(Progress{Text: doing}) })
}

func (o Options) tell(progress Progress) {
	if o.Progress != nil {
		o.Progress(progress)
	}
}

// Validate finds what is wrong with the options without a cluster.
func (o Options) Validate() error {
	_, err := o.parse()
	return err
}

func (o Options) parse() (job engine.Job, err error) {
	level := cmp.Or(o.Probe, ProbeCall)
	if level != ProbeNone && level != ProbeConnect && level != ProbeCall {
		return job, fmt.Errorf("unknown probe level %q: use none, connect or call", level)
	}
	home := cmp.Or(o.Namespace, o.DefaultNamespace, metav1.NamespaceDefault)
	job.Probes = probe.Options{Level: probe.Level(level), DialExternal: o.DialExternal, Home: home}

	job.Hops = o.Hops

	namespace := ""
	if !o.AllNamespaces {
		namespace, job.Selection.ServicesIn = home, o.Namespace
	}
	job.Selection.Picks, err = engine.ParsePicks(o.Objects, namespace, o.Selector)
	return job, err
}

func connect(config *rest.Config) (*kube.Client, error) {
	if config == nil {
		return nil, errors.New("no cluster configuration")
	}
	return kube.New(config)
}
