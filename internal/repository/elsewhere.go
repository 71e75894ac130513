package repository

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
)

// contents is what other releases need to know of a release, to find a Service that they lack.
type contents struct {
	// services have no namespace where the files give none.
	services []types.NamespacedName
	creators []manifest.Creator
	// referrers are each a kind and a name. Releases that share one are variants of the same app.
	referrers []string
	// guessedNamespace is set if a referrer has no namespace.
	guessedNamespace bool
	isDump           bool
}

func contentsOf(files *manifest.Files) contents {
	c := contents{creators: files.Creators, isDump: len(files.Dumped) > 0}
	for _, service := range files.Services {
		name := service.NamespacedName
		if service.Object.Source.GuessedNamespace {
			name.Namespace = ""
		}
		c.services = append(c.services, name)
	}
	for _, referrer := range files.Referrers {
		c.referrers = append(c.referrers, referrer.Kind.Kind+"/"+referrer.Name)
		c.guessedNamespace = c.guessedNamespace || referrer.Source.GuessedNamespace
	}
	return c
}

// excuseMissingServices makes a missing Service Unverified if something else in the input may provide it.
func (f *finder) excuseMissingServices(c *checked, all []*checked) {
	for i := range c.results {
		r := &c.results[i]
		isMissing := r.Reason == finding.ServiceNotFound && r.Target != nil && r.Verdict.AtLeast(finding.AtRisk)
		if !isMissing || r.Change == finding.Unchanged || c.isDump {
			continue
		}
		service := types.NamespacedName{Namespace: r.Target.Namespace, Name: r.Target.Name}
		if c.guessedNamespace && f.Guessed && service.Namespace == f.Namespace {
			service.Namespace = ""
		}
		for _, other := range slices.Concat([]*checked{c}, all) {
			if why := c.providedBy(other, service, r.File); why != "" {
				r.MarkUnverified(text.Printable(fmt.Sprintf("Service %s/%s is not in this release. %s", r.Target.Namespace, service.Name, why)))
				break
			}
		}
	}
}

// providedBy says how a release, which may be this one, could provide a Service that a file names. It is empty if it could not.
func (c *checked) providedBy(other *checked, service types.NamespacedName, namedIn string) string {
	// A chart is installed by itself, in any number of places.
	if c.form == chart && other != c {
		return ""
	}
	for _, creator := range other.creators {
		if creator.MayCreate(service) && !c.isDeployedBy(creator) {
			return fmt.Sprintf("%s %s%s may create it.", creator.Kind, creator.Name, text.If(other != c, " in "+other.name))
		}
	}
	if other == c {
		return ""
	}
	if other.form == serviceTemplate && c.form == looseFiles && filepath.Dir(other.name) == filepath.Dir(namedIn) {
		return "The template " + other.name + " may define it."
	}
	if !other.defines(service) {
		return ""
	}
	// One overlay must not hide what another lacks.
	isVariant := slices.ContainsFunc(c.referrers, func(referrer string) bool { return slices.Contains(other.referrers, referrer) })
	isUnlisted := other.form == looseFiles && isUnder(other.folder, c.folder)
	if c.form == kustomization && (isVariant || isUnlisted) {
		return ""
	}
	return "It is in " + other.name + ", which may be applied too."
}

func (c *checked) defines(service types.NamespacedName) bool {
	return slices.ContainsFunc(c.services, func(defined types.NamespacedName) bool {
		if defined.Namespace == "" || service.Namespace == "" || c.form == chart {
			return defined.Name == service.Name
		}
		return defined == service
	})
}

// isDeployedBy reports whether a creator only applies this release's own files, so that it adds nothing to them.
func (c *checked) isDeployedBy(creator manifest.Creator) bool {
	deployed := strings.Trim(path.Clean(creator.Path), "/")
	return deployed != "." && strings.Contains(filepath.ToSlash(c.folder)+"/", "/"+deployed+"/")
}
