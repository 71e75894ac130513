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
	p := &preview{Controller: c, cluster: cluster, listed: map[plan.Ref]gce.Group{}, serving: map[types.NamespacedName]map[plan.Ref]int32{}}
	for _, neg := range listed {
		p.listed[neg.Ref] = neg
		if owner, err := cluster.Listed(neg.Name, neg.Description); err == nil {
			p.servingOf(owner.Service)[neg.Ref] = owner.Port
		}
	}
	p.users = sync.OnceValues(func() (map[plan.Ref]string, error) { return c.cloud.Users(ctx) })
	if err := p.readCluster(ctx); err != nil {
		return err
	}

	names := slices.SortedFunc(maps.Keys(p.serving), func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) })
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
		finalized, err := c.finalized(ctx)
		if err != nil {
			return fmt.Errorf("listing %s: %w", upstreamGroups.Resource, err)
		}
		for _, object := range finalized {
			lines = append(lines, fmt.Sprintf("release %s on svcneg %s", upstreamFinalizer, nameOf(&object)))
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

// preview is one look at the cluster and the cloud.
type preview struct {
	*Controller
	cluster plan.Cluster
	objects *objects
	listed  map[plan.Ref]gce.Group
	// users lists the backend services, the first time that a delete depends on them.
	users func() (map[plan.Ref]string, error)
	// serving has an entry for each Service that has NEGs or the annotations.
	serving map[types.NamespacedName]map[plan.Ref]int32
}

func (p *preview) servingOf(name types.NamespacedName) map[plan.Ref]int32 {
	if p.serving[name] == nil {
		p.serving[name] = map[plan.Ref]int32{}
	}
	return p.serving[name]
}

// readCluster stops the watches once the caches are full.
func (p *preview) readCluster(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 4*apiTimeout)
	concerned := newQueue("preview", nil)
	defer concerned.ShutDown()
	p.objects = newObjects(p.kube, p.options.IngressClasses, concerned.Add, func(types.NamespacedName) {})
	err := p.objects.start(ctx)
	cancel()
	p.objects.factory.Shutdown()
	if err != nil {
		return fmt.Errorf("reading the cluster: %w", err)
	}
	for concerned.Len() > 0 {
		name, _ := concerned.Get()
		p.servingOf(name)
	}
	return nil
}

func (p *preview) service(ctx context.Context, name types.NamespacedName) (lines []string, err error) {
	in, _ := p.objects.input(name, p.cluster, plan.Known{Serving: p.serving[name]})
	// A run lets go of renamed NEGs once it has made those that replace them.
	for ref, group := range plan.ForService(in).Groups {
		if _, exists := p.listed[ref]; !exists {
			in.Serving[ref] = group.Port
		}
	}
	wanted := plan.ForService(in)
	say := func(format string, args ...any) { lines = append(lines, "  "+fmt.Sprintf(format, args...)) }
	for _, problem := range []error{wanted.Problem, skippedEndpoints(wanted)} {
		if problem != nil {
			say("warning: %s", problem)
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
		if err := p.group(ctx, ref, plan.Owner{Service: name, Port: ports[ref]}, goal, say); err != nil {
			return nil, err
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	return append([]string{"Service " + name.String()}, lines...), nil
}

func (p *preview) group(ctx context.Context, ref plan.Ref, asking plan.Owner, wanted plan.Wanted, say func(string, ...any)) error {
	neg, exists := p.listed[ref]
	actual := plan.Actual{Exists: exists, Endpoints: map[plan.Endpoint]plan.Presence{}}
	if exists {
		owner, err := p.cluster.User(ref.Name, neg.Description, asking)
		if err == nil && owner != asking {
			err = fmt.Errorf("it is for %s", owner)
		}
		if err != nil {
			say("leave %s: %s", ref, err)
			return nil
		}
		if _, err := (plan.Cluster{UID: p.cluster.UID}).Owner(neg.Description); err != nil {
			say("adopt %s", ref)
		}
		if neg.Misplaced || !wanted.Exists {
			actual.Exists = !p.delete(neg, wanted, say)
		}
	}
	if actual.Exists {
		members, err := p.cloud.Members(ctx, ref)
		if err != nil {
			return fmt.Errorf("listing the endpoints of %s: %w", ref, err)
		}
		for _, member := range members {
			actual.Endpoints[member.Endpoint] = listedPresence(member)
		}
	}
	// Each step is taken as done, which may clear the way for more.
	for {
		steps := plan.For(wanted, actual)
		if steps.Create {
			say("create %s", ref)
			actual.Exists = true
		}
		for _, endpoint := range steps.Attach {
			say("attach %s %s", ref, endpoint)
			actual.Endpoints[endpoint] = plan.Attached
		}
		for _, endpoint := range steps.Detach {
			say("detach %s %s", ref, endpoint)
			delete(actual.Endpoints, endpoint)
		}
		if len(steps.Attach)+len(steps.Detach) == 0 {
			return nil
		}
	}
}

// delete says what garbage collection would do with a NEG, and reports whether that removes it.
func (p *preview) delete(neg gce.Group, wanted plan.Wanted, say func(string, ...any)) bool {
	subject := neg.String()
	if wanted.Exists {
		subject += ", which is of another network, subnetwork or type"
	}
	if neg.Description == "" {
		say("keep %s: a NEG without a description is never deleted", subject)
		return false
	}
	users, err := p.users()
	switch {
	case users[neg.Ref] != "":
		say("keep %s until backend service %s stops using it", subject, users[neg.Ref])
	case err != nil:
		say("delete %s, unless a backend service uses it (they cannot be listed: %s)", subject, err)
	default:
		say("delete %s", subject)
		return true
	}
	return false
}
