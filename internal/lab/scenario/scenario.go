// Package scenario is the one table of working and broken set-ups that the
// end-to-end tests, the demo and docs/scenarios.md share.
//
// A scenario states two things apart: its [Truth], which real requests through
// the API server confirm, and its [Want], which is what plumb must say.
package scenario

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/kubeplumb/plumb/internal/lab"
)

//go:generate go run ../cmd/lab docs ../../../docs/scenarios.md

// Scenario is one set-up of one kind of referrer.
type Scenario struct {
	// Name is also the app's name, and so its namespace's.
	Name string
	Kind lab.Kind
	row
}

// row is an entry of the table. It stands for one scenario per kind.
type row struct {
	name  string
	kinds []lab.Kind
	about string
	// setup changes the plan of a working app.
	setup func(*lab.App)
	// then runs once the app is installed, and undo before it is removed.
	then, undo func(context.Context, *lab.App) error

	truth Truth
	want  Want
	// byEndpoint takes the place of truth and want under endpoint routing.
	byEndpoint *expectation

	// since is the first minor release of Kubernetes in which the fault exists.
	since uint
	// alone marks a set-up that disturbs the whole cluster.
	alone bool
	// bystander adds a working APIService, which must not get the blame.
	bystander bool
}

type expectation struct {
	truth Truth
	want  Want
}

type section struct {
	title string
	rows  []row
}

var table = []section{
	{"The demo", demo},
	{"Services and ports", services},
	{"Endpoints", endpoints},
	{"Connections", connections},
	{"Certificates", certificates},
	{"Certificates that are renewed late", lateRenewals},
	{"Admission webhooks", admission},
	{"Made-up objects", madeUpObjects},
	{"Namespace selectors", namespaceSelectors},
	{"Webhooks by URL", urls},
	{"Aggregated APIs", aggregated},
	{"Conversion", conversion},
	{"Ingresses", ingresses},
	{"The whole cluster", clusterWide},
}

var (
	validating  = []lab.Kind{lab.Validating}
	mutating    = []lab.Kind{lab.Mutating}
	apiService  = []lab.Kind{lab.APIService}
	converter   = []lab.Kind{lab.Conversion}
	ingress     = []lab.Kind{lab.Ingress}
	admitters   = slices.Concat(validating, mutating)
	webhooks    = slices.Concat(admitters, converter)
	calledByAPI = slices.Concat(webhooks, apiService)
	everyKind   = slices.Concat(calledByAPI, ingress)

	shortNames = map[lab.Kind]string{
		lab.Validating: "validating", lab.Mutating: "mutating", lab.Conversion: "conversion",
		lab.APIService: "apiservice", lab.Ingress: "ingress",
	}
)

// All returns every scenario, in the table's order.
func All() (all []Scenario) {
	for _, section := range table {
		all = append(all, expand(section.rows)...)
	}
	return all
}

// Demo returns the scenarios that make demo installs.
func Demo() []Scenario { return expand(demo) }

// Matching returns the scenarios whose names match a regular expression.
// It is an error if there are none.
func Matching(pattern string) ([]Scenario, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	matching := slices.DeleteFunc(All(), func(s Scenario) bool { return !re.MatchString(s.Name) })
	if len(matching) == 0 {
		return nil, fmt.Errorf("no scenario matches %q: docs/scenarios.md has their names", pattern)
	}
	return matching, nil
}

// Batches groups scenarios into those that can share the cluster: one batch
// for each that runs alone, and then one for all the others.
func Batches(scenarios []Scenario) (batches [][]Scenario) {
	var together []Scenario
	for _, s := range scenarios {
		if s.alone {
			batches = append(batches, []Scenario{s})
		} else {
			together = append(together, s)
		}
	}
	if len(together) > 0 {
		batches = append(batches, together)
	}
	return batches
}

// Expect returns the scenario's truth, and what plumb must say, in one mode.
func (s Scenario) Expect(routing lab.Routing) (Truth, Want) {
	if routing == lab.ByEndpoint && s.byEndpoint != nil {
		return s.byEndpoint.truth, s.byEndpoint.want
	}
	return s.truth, s.want
}

func expand(rows []row) (scenarios []Scenario) {
	for _, r := range rows {
		for _, kind := range r.kinds {
			s := Scenario{Name: r.name, Kind: kind, row: r}
			if len(r.kinds) > 1 {
				s.Name += "-" + shortNames[kind]
			}
			scenarios = append(scenarios, s)
		}
	}
	return scenarios
}
