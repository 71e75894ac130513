package neg

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
)

// DryRun prints what Run would do now, and writes to neither the cluster nor the cloud.
func (c *Controller) DryRun(ctx context.Context, out io.Writer) error {
	cluster, err := c.identify(ctx)
	if err != nil {
		return err
	}
	listed, err := c.cloud.Groups(ctx)
	if err != nil {
		return fmt.Errorf("listing NEGs: %w", err)
	}
	p := &dryRun{
		Controller: c,
		cluster:    cluster,
		listed:     map[plan.Ref]gce.Group{},
		serving:    map[types.NamespacedName]map[plan.Ref]int32{},
	}
	for _, neg := range listed {
		p.listed[neg.Ref] = neg
		if owner, err := cluster.OwnerOfListed(neg.Name, neg.Description); err == nil {
			p.servingOf(owner.Service)[neg.Ref] = owner.Port
		}
	}
	p.backends = sync.OnceValues(func() (map[plan.Ref]string, error) { return c.cloud.BackendServices(ctx) })
	if err := p.readCluster(ctx); err != nil {
		return err
	}

	names := slices.SortedFunc(maps.Keys(p.serving), func(a, b types.NamespacedName) int {
		return strings.Compare(a.String(), b.String())
	})
	sections := make([][]string, len(names))
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(workers)
	for i, name := range names {
		reads.Go(func() (err error) {
			sections[i], err = p.service(readCtx, name)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	lines := slices.Concat(sections...)
	if cluster.Adopt {
		withFinalizer, err := c.withFinalizer(ctx)
		if err != nil {
			return fmt.Errorf("listing %s: %w", upstreamGroups.Resource, err)
		}
		for _, object := range withFinalizer {
			lines = append(lines, fmt.Sprintf("release %s on svcneg %s", upstreamFinalizer, resource.NameOf(&object)))
		}
	}
	if len(lines) == 0 {
		lines = []string{"Nothing to do."}
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, text.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}

// dryRun holds one snapshot of the cluster and the cloud.
type dryRun struct {
	*Controller
	cluster plan.Cluster
	objects *objects
	listed  map[plan.Ref]gce.Group
	// backends lists the backend services, the first time that a delete depends on them.
	backends func() (map[plan.Ref]string, error)
	// serving has an entry for each Service that has NEGs or the annotations.
	serving map[types.NamespacedName]map[plan.Ref]int32
}

func (p *dryRun) servingOf(name types.NamespacedName) map[plan.Ref]int32 {
	if p.serving[name] == nil {
		p.serving[name] = map[plan.Ref]int32{}
	}
	return p.serving[name]
}

// readCluster fills the caches, and finds the Services that have the annotations.
func (p *dryRun) readCluster(ctx context.Context) error {
	annotated := newQueue("dry run", nil)
	defer annotated.ShutDown()
	var err error
	p.objects, err = newObjects(p.kube, p.options.IngressClasses, annotated.Add, func(types.NamespacedName) {})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 4*apiTimeout)
	err = p.objects.start(ctx)
	cancel()
	p.objects.factory.Shutdown()
	if err != nil {
		return fmt.Errorf("reading the cluster: %w", err)
	}
	for annotated.Len() > 0 {
		name, _ := annotated.Get()
		p.servingOf(name)
	}
	return nil
}

func (p *dryRun) service(ctx context.Context, name types.NamespacedName) (lines []string, err error) {
	in, _ := p.objects.input(name, p.cluster, plan.Known{Serving: p.serving[name]})
	// A real run gives up renamed NEGs once it has created those that replace them.
	for ref, group := range plan.ForService(in).Groups {
		if _, exists := p.listed[ref]; !exists {
			in.Serving[ref] = group.Port
		}
	}
	wanted := plan.ForService(in)
	printf := func(format string, args ...any) { lines = append(lines, "  "+fmt.Sprintf(format, args...)) }
	for _, problem := range []error{wanted.Problem, skippedEndpoints(wanted)} {
		if problem != nil {
			printf("warning: %s", problem)
		}
	}
	ports := maps.Clone(in.Serving)
	for ref, group := range wanted.Groups {
		if _, has := ports[ref]; !has {
			ports[ref] = group.Port
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(ports), compareRefs) {
		goal, _ := wanted.Wanted(ref, ports[ref]) // The plan was told of every one of them.
		if err := p.group(ctx, ref, plan.Owner{Service: name, Port: ports[ref]}, goal, printf); err != nil {
			return nil, err
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	return append([]string{"Service " + name.String()}, lines...), nil
}

func (p *dryRun) group(ctx context.Context, ref plan.Ref, asking plan.Owner, wanted plan.Wanted, printf func(string, ...any)) error {
	neg, exists := p.listed[ref]
	actual := plan.Actual{Exists: exists, Endpoints: map[plan.Endpoint]plan.EndpointState{}}
	if exists {
		owner, err := p.cluster.OwnerOfRequested(ref.Name, neg.Description, asking)
		if err == nil && owner != asking {
			err = fmt.Errorf("it is for %s", owner)
		}
		if err != nil {
			printf("leave %s: %s", ref, err)
			return nil
		}
		if _, err := (plan.Cluster{UID: p.cluster.UID}).Owner(neg.Description); err != nil {
			printf("adopt %s", ref)
		}
		if neg.Misconfigured || !wanted.Exists {
			actual.Exists = !p.delete(neg, wanted, printf)
		}
	}
	if actual.Exists {
		members, err := p.cloud.Members(ctx, ref)
		if err != nil {
			return fmt.Errorf("listing the endpoints of %s: %w", ref, err)
		}
		for _, member := range members {
			actual.Endpoints[member.Endpoint] = listedState(member)
		}
	}
	printSteps(ref, wanted, actual, printf)
	return nil
}

// printSteps prints the steps from actual to wanted. It treats each as done, which may allow more.
func printSteps(ref plan.Ref, wanted plan.Wanted, actual plan.Actual, printf func(string, ...any)) {
	for {
		steps := plan.For(wanted, actual)
		if steps.Create {
			printf("create %s", ref)
			actual.Exists = true
		}
		for _, endpoint := range steps.Attach {
			printf("attach %s %s", ref, endpoint)
			actual.Endpoints[endpoint] = plan.Attached
		}
		for _, endpoint := range steps.Detach {
			printf("detach %s %s", ref, endpoint)
			delete(actual.Endpoints, endpoint)
		}
		if len(steps.Attach)+len(steps.Detach) == 0 {
			return
		}
	}
}

// delete prints what garbage collection would do with a NEG, and reports whether that removes it.
func (p *dryRun) delete(neg gce.Group, wanted plan.Wanted, printf func(string, ...any)) bool {
	subject := neg.String()
	if wanted.Exists {
		subject += ", which is of another network, subnetwork or type"
	}
	if neg.Description == "" {
		printf("keep %s: a NEG without a description is never deleted", subject)
		return false
	}
	backends, err := p.backends()
	switch {
	case backends[neg.Ref] != "":
		printf("keep %s until backend service %s stops using it", subject, backends[neg.Ref])
	case err != nil:
		printf("delete %s, unless a backend service uses it (they cannot be listed: %s)", subject, err)
	default:
		printf("delete %s", subject)
		return true
	}
	return false
}
