package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// firstAnswer is how long one of several clusters may take to say anything, its credential plugin included.
const firstAnswer = 10 * time.Second

// contextFlag is --context, which may repeat.
type contextFlag struct{ cluster *clusterFlags }

func (f contextFlag) Type() string   { return "string" }
func (f contextFlag) String() string { return strings.Join(f.cluster.contexts, ",") }

func (f contextFlag) Set(name string) error {
	if name != "" && !slices.Contains(f.cluster.contexts, name) {
		f.cluster.contexts, f.cluster.overrides.CurrentContext = append(f.cluster.contexts, name), name
	}
	return nil
}

// severalContexts returns the contexts to check side by side.
func (c *clusterFlags) severalContexts(all bool) ([]string, error) {
	switch {
	case all && len(c.contexts) > 0:
		return nil, errors.New("give either --context or --all-contexts, not both")
	case c.overrides.ClusterInfo.Server != "" || c.overrides.Context.Cluster != "" || c.overrides.AuthInfo.Token != "":
		return nil, errors.New("--server, --cluster and --token are for one cluster, not for several contexts")
	}
	raw, err := c.loader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	for _, name := range c.contexts {
		if raw.Contexts[name] == nil {
			return nil, fmt.Errorf("kubeconfig: context %q does not exist", name)
		}
	}
	if !all {
		return c.contexts, nil
	}
	if len(raw.Contexts) == 0 {
		return nil, errors.New("no kubeconfig with a context was found; set KUBECONFIG, or pass --kubeconfig")
	}
	return slices.Sorted(maps.Keys(raw.Contexts)), nil
}

// in returns the flags as they would be with this one context.
func (c *clusterFlags) in(context string) *clusterFlags {
	one := &clusterFlags{rules: new(*c.rules), overrides: c.overrides}
	one.overrides.CurrentContext = context
	return one
}

// checkContexts checks clusters side by side, into one report. A cluster that cannot
// be checked is an Unverified result in it, so that no format passes it for healthy, and an error too.
func (c *clusterFlags) checkContexts(ctx context.Context, all bool, options plumb.Options) (*finding.Report, error) {
	names, err := c.severalContexts(all)
	if err != nil {
		return nil, err
	}
	var (
		group   sync.WaitGroup
		mu      sync.Mutex
		results []finding.Result
		notes   []string
		failed  []string
	)
	status, pending := newLive(os.Stderr), slices.Clone(names)
	status.show("checking " + text.Printable(text.And(pending)) + "…")
	defer status.show()
	for _, name := range names {
		group.Go(func() {
			report, err := c.in(name).checkOne(ctx, options)
			mu.Lock()
			defer mu.Unlock()
			shown := text.Printable(name)
			if err != nil {
				failed = append(failed, shown)
			}
			if report == nil {
				report = unchecked(shown, err)
			}
			if len(report.Results) == 0 {
				report.Summary.Notes = append(report.Summary.Notes, "Nothing in scope names a Service.")
			}
			for _, result := range report.Results {
				result.Context, result.Fix = shown, savedApart(result.Fix, name)
				results = append(results, result)
			}
			for _, note := range report.Summary.Notes {
				notes = append(notes, "["+shown+"] "+note)
			}
			pending = slices.DeleteFunc(pending, func(other string) bool { return other == name })
			status.show("checking " + text.Printable(text.And(pending)) + "…")
		})
	}
	group.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if slices.Sort(failed); len(failed) > 0 {
		err = fmt.Errorf("could not check %s; the report says why", text.And(failed))
	}
	return finding.NewReport(results, notes), err
}

// savedApart keeps one cluster's fix from overwriting the file that another's has saved.
func savedApart(fix, context string) string {
	const guard, save = "\ntest ! -s ", " -o yaml > "
	if !strings.Contains(fix, save) {
		return fix
	}
	words := strings.FieldsFunc(context, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	prefix := strings.Join(append(words, ""), "-")
	return strings.NewReplacer(save, save+prefix, guard, guard+prefix).Replace(fix)
}

func unchecked(context string, err error) *finding.Report {
	result := finding.Result{
		Kind: finding.ClusterKind, Name: context, Verdict: finding.Unverified, Evidence: finding.Objects,
		Message: text.Printable("Not checked: " + strings.Join(strings.Fields(err.Error()), " ") + "."),
	}
	if errors.Is(err, plumb.ErrForbidden) {
		result.Reason = finding.Forbidden
	}
	return finding.NewReport([]finding.Result{result}, nil)
}

// checkOne gives up on a cluster that never answers. It does not wait for the check to end then, since a credential plugin cannot be interrupted.
func (c *clusterFlags) checkOne(ctx context.Context, options plumb.Options) (*finding.Report, error) {
	config, namespace, err := c.load()
	if err != nil {
		return nil, err
	}
	options.DefaultNamespace = namespace
	patience := cmp.Or(config.Timeout, firstAnswer)
	silence := time.NewTimer(patience)
	defer silence.Stop()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return listening{next, silence} })

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type ending struct {
		report *finding.Report
		err    error
	}
	ended := make(chan ending, 1)
	go func() {
		report, err := plumb.Check(ctx, config, options)
		ended <- ending{report, err}
	}()
	select {
	case end := <-ended:
		if end.report != nil {
			c.aim(end.report.Results)
		}
		return end.report, end.err
	case <-silence.C:
		return nil, fmt.Errorf("no answer from %s, or from its credential plugin, within %s; --request-timeout allows longer", config.Host, patience)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// listening stops a timer at the first reply.
type listening struct {
	next    http.RoundTripper
	silence *time.Timer
}

func (l listening) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	if err == nil {
		l.silence.Stop()
	}
	return response, err
}

// WrappedRoundTripper lets client-go find the transport underneath.
func (l listening) WrappedRoundTripper() http.RoundTripper { return l.next }
