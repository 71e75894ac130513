package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/text"
)

// contextFlag is --context, which may be repeated.
type contextFlag struct{ cluster *clusterFlags }

func (f contextFlag) Type() string   { return "string" }
func (f contextFlag) String() string { return strings.Join(f.cluster.contexts, ",") }

func (f contextFlag) Set(name string) error {
	if name != "" && !slices.Contains(f.cluster.contexts, name) {
		f.cluster.contexts = append(f.cluster.contexts, name)
		f.cluster.overrides.CurrentContext = name
	}
	return nil
}

// selectContexts returns the names of the contexts to check.
func (c *clusterFlags) selectContexts(ctx context.Context, all bool) ([]string, error) {
	switch {
	case all && len(c.contexts) > 0:
		return nil, errors.New("give either --context or --all-contexts, not both")
	case c.overrides.ClusterInfo.Server != "" || c.overrides.Context.Cluster != "" || c.overrides.AuthInfo.Token != "":
		return nil, errors.New("--server, --cluster and --token are for one cluster, not for several contexts")
	}
	config, err := c.readKubeconfig(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range c.contexts {
		if config.Contexts[name] == nil {
			return nil, fmt.Errorf("kubeconfig: context %q does not exist", name)
		}
	}
	if !all {
		return c.contexts, nil
	}
	if len(config.Contexts) == 0 {
		return nil, errors.New("no kubeconfig with a context was found; set KUBECONFIG, or pass --kubeconfig")
	}
	return slices.Sorted(maps.Keys(config.Contexts)), nil
}

// checkContexts checks clusters concurrently, and merges their reports.
// A cluster that cannot be checked gives an error and also an Unverified result, so that no output format shows it as healthy.
func (c *clusterFlags) checkContexts(ctx context.Context, all bool, options plumb.Options) (*finding.Report, error) {
	names, err := c.selectContexts(ctx, all)
	if err != nil {
		return nil, err
	}
	var (
		group  sync.WaitGroup
		mu     sync.Mutex
		merged mergedReport
	)
	status := newStatusLines(os.Stderr)
	pending := slices.Clone(names)
	showPending := func() { status.show("checking " + text.Printable(text.And(pending)) + "…") }
	showPending()
	defer status.clear()
	for _, name := range names {
		group.Go(func() {
			report, err := c.checkContext(ctx, name, options)
			mu.Lock()
			defer mu.Unlock()
			merged.add(text.Printable(name), report, err)
			pending = slices.DeleteFunc(pending, func(other string) bool { return other == name })
			showPending()
		})
	}
	group.Wait()
	if ctx.Err() != nil {
		// The contexts' errors say what each was waiting for.
		return nil, errors.Join(append(merged.errs, ctx.Err())...)
	}
	if len(merged.failed) > 0 {
		slices.Sort(merged.failed)
		err = fmt.Errorf("could not check %s; the report says why", text.And(merged.failed))
	}
	report := merged.report()
	report.Summary.Probe = string(options.Probe)
	return report, err
}

// checkContext checks one of several contexts.
func (c *clusterFlags) checkContext(ctx context.Context, name string, options plumb.Options) (*finding.Report, error) {
	one := &clusterFlags{kubeconfig: c.kubeconfig, overrides: c.overrides, oneOfSeveral: true}
	one.overrides.CurrentContext = name
	config, namespace, err := one.load(ctx)
	if err != nil {
		return nil, err
	}
	options.Context, options.DefaultNamespace, options.Commands = name, namespace, one.commands()
	// Without a timeout, one context that waits for a login would delay the report of all others by minutes.
	config.Timeout = cmp.Or(config.Timeout, kube.DefaultReadTimeout)
	return plumb.Check(ctx, config, options)
}

// mergedReport collects the reports of several contexts.
type mergedReport struct {
	results  []finding.Result
	notes    []string
	clusters []finding.Cluster
	// latest is the time of the last report.
	latest   time.Time
	settings string
	// failed names the contexts that gave errs.
	failed []string
	errs   []error
}

func (m *mergedReport) add(contextName string, report *finding.Report, err error) {
	if err != nil {
		m.failed = append(m.failed, contextName)
		m.errs = append(m.errs, err)
	}
	if report == nil {
		report = notCheckedReport(contextName, err)
	}
	m.settings = cmp.Or(m.settings, report.Settings)
	m.clusters = append(m.clusters, report.Clusters...)
	if report.Time.After(m.latest) {
		m.latest = report.Time
	}
	if len(report.Results) == 0 {
		report.Summary.Notes = append(report.Summary.Notes, "Nothing in scope names a Service.")
	}
	for _, result := range report.Results {
		result.Context = contextName
		m.results = append(m.results, result)
	}
	for _, note := range report.Summary.Notes {
		m.notes = append(m.notes, "["+contextName+"] "+note)
	}
}

func (m *mergedReport) report() *finding.Report {
	report := finding.NewReport(m.results, m.notes)
	report.Clusters = slices.SortedFunc(slices.Values(m.clusters), func(a, b finding.Cluster) int { return cmp.Compare(a.Context, b.Context) })
	report.Time, report.Settings = m.latest, m.settings
	return report
}

// notCheckedReport stands in for the report of a cluster that could not be checked.
func notCheckedReport(contextName string, err error) *finding.Report {
	result := finding.Result{
		Kind: finding.ClusterKind, Name: contextName, Verdict: finding.Unverified, Evidence: finding.Objects,
		Message: "Not checked: " + oneLine(err) + ".",
	}
	if errors.Is(err, plumb.ErrForbidden) {
		result.Reason = finding.Forbidden
	}
	return finding.NewReport([]finding.Result{result}, nil)
}
