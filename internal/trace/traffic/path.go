package traffic

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// This file chooses what to request. Most frameworks run the GET handler for a HEAD, and a path such as /cron/run may act.

// choice is the path to request for a reference. It is empty where the backend gets only a connection.
type choice struct {
	path string
	// given is set for a path that the user chose, which is therefore known to work.
	given bool
	// indirect is set where a request for the path would not match the reference's rule.
	indirect bool
}

type pathKey struct {
	host    string
	service types.NamespacedName
	port    intstr.IntOrString
}

func pathKeyOf(ref *refs.Reference, delivery trace.Delivery) pathKey {
	return pathKey{delivery.Host, ref.Service, ref.Port}
}

func (c *Checker) choosePath(ref *refs.Reference, delivery trace.Delivery) choice {
	if delivery.Protocol == probe.GRPC {
		return choice{path: cmp.Or(shortest(delivery.Prefixes), probe.HealthCheckPath), indirect: len(delivery.Prefixes) == 0}
	}
	if asked := c.Probes.Settings().URL; asked != nil {
		return choice{path: asked.RequestURI()}
	}
	if c.Referrer.ProbePath != "" {
		return c.annotatedPath(delivery)
	}
	own, common := shortest(delivery.Prefixes), c.shortestPaths()[pathKeyOf(ref, delivery)]
	if own == "" && common == "" {
		return choice{}
	}
	if c.Waiting && own != "" && !Under(own, common) {
		// A wait must see that this rule is loaded too. A made-up path below it shows that, and runs no handler of the app's.
		return choice{path: strings.TrimSuffix(own, "/") + "/" + sample.Name}
	}
	return choice{path: common}
}

func (c *Checker) annotatedPath(delivery trace.Delivery) choice {
	path := "/" + strings.TrimPrefix(c.Referrer.ProbePath, "/")
	parsed, err := url.ParseRequestURI(path)
	if err != nil {
		c.Note("The annotation %s: %s is not a path, so those backends got only a connection.", finding.ProbePathAnnotation, text.Clip(path))
		return choice{}
	}
	matches := slices.Contains(delivery.Exact, parsed.Path) ||
		slices.ContainsFunc(delivery.Prefixes, func(prefix string) bool { return Under(parsed.Path, prefix) })
	onlyRule := len(c.Referrer.References) == 1
	return choice{path: path, given: matches || onlyRule, indirect: !matches}
}

// shortestPaths returns the shortest prefix that leads to each host and backend of the referrer.
func (c *Checker) shortestPaths() map[pathKey]string {
	if c.paths != nil {
		return c.paths
	}
	c.paths = map[pathKey]string{}
	for _, ref := range c.Referrer.References {
		if ref.Unused != "" || !ref.HasService() {
			continue
		}
		delivery := c.Kind.Delivery(c.Pass, ref)
		key := pathKeyOf(ref, delivery)
		c.paths[key] = shortest(append(slices.Clone(delivery.Prefixes), c.paths[key]))
	}
	return c.paths
}

// shortest ignores empty paths, and returns the empty string if there are no others.
func shortest(paths []string) (best string) {
	for _, path := range paths {
		if best == "" || (path != "" && len(path) < len(best)) {
			best = path
		}
	}
	return best
}

// Under reports whether a path matches a prefix, element by element.
func Under(path, prefix string) bool {
	return strings.HasPrefix(strings.TrimSuffix(path, "/")+"/", strings.TrimSuffix(prefix, "/")+"/")
}
