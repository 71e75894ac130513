// Package neg checks the Services that ask for Google Cloud network endpoint groups (NEGs). It reads only Kubernetes objects.
package neg

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Kind checks Services that ask for NEGs.
var Kind = &trace.Kind{
	Type: &resource.Type{GroupVersionResource: state.Services.GroupVersionResource, Kind: "Service", Namespaced: true},
	Doc: "Only a Service with the annotation `" + negspec.Annotation + "`: that annotation, the NEG status, " +
		"and pods that the readiness gate holds.",
	OnService: asksForNEGs,
	Decode:    trace.DecodeAs(decode),
	Check:     check,
	Consequence: func(*refs.Reference, *trace.Finding) string {
		return "the load balancers that use its NEGs have no backend."
	},
	Needs:     []state.Definition{state.StoredNodes},
	CheckLoss: checkLoss,
	Files: trace.FileHooks{
		Annotations: []string{negspec.Annotation},
		// Files have neither a status nor pods that a gate holds.
		Persists: func(live, _ trace.Outcome) bool { return live.Field != requestField },
	},
}

const (
	requestField = "metadata.annotations[" + negspec.Annotation + "]"
	statusField  = "metadata.annotations[" + negspec.StatusAnnotation + "]"
)

// annotations is what a Service says of its NEGs.
type annotations struct {
	request   negspec.Request
	malformed error
	// status is empty where there is none.
	status string
}

func annotationsOf(referrer *refs.Referrer) *annotations { return referrer.Details.(*annotations) }

func asksForNEGs(service *corev1.Service) bool {
	value, annotated := service.Annotations[negspec.Annotation]
	if !annotated {
		return false
	}
	request, err := negspec.Parse(value)
	return err != nil || !request.AsksForNothing()
}

func decode(service *corev1.Service, referrer *refs.Referrer) {
	request, err := negspec.Parse(service.Annotations[negspec.Annotation])
	referrer.Details = &annotations{request: request, malformed: err, status: service.Annotations[negspec.StatusAnnotation]}
}

// check gives a result for each fault, or else one for the Service as a whole.
func check(p *trace.Pass, referrer *refs.Referrer) {
	// The referrer came from this Service, so it is there.
	service, _ := p.State.Service(referrer.Key())
	ports, invalid := selectPorts(p, service)
	results := []trace.Result{{Field: requestField, Subject: "NEGs", Finding: invalid}}
	if !invalid.Is(finding.Broken) && !referrer.FromFile() {
		endpoints, unread := endpointsOf(p, service, ports.wanted)
		results = append(results,
			trace.Result{Field: statusField, Subject: "NEG status", Finding: checkStatus(p, ports, endpoints)},
			trace.Result{Field: "spec.selector", Subject: "NEG readiness gate", Finding: cmp.Or(unread, checkGate(p, endpoints))})
	}
	faulty := false
	for _, result := range results {
		if result.Finding != nil {
			faulty = true
			p.Report(result)
		}
	}
	if faulty {
		return
	}
	whole := results[0]
	if len(ports.wanted) == 0 && ports.possible != nil && len(ports.possible) == 0 {
		whole.Finding = trace.Idle("It asks for NEGs for its Ingresses, and none names it.")
	}
	p.Report(whole)
}

// checkLoss reports a simulated removal that leaves the NEGs with nothing that serves.
func checkLoss(p *trace.Pass, referrer *refs.Referrer) {
	name := referrer.Key()
	loss := p.State.Loss(name)
	if loss == nil || annotationsOf(referrer).status == "" {
		return
	}
	var f *trace.Finding
	service, _ := p.State.Service(name)
	slices, _ := p.State.Slices(name)
	if loss.Whole {
		f = p.CheckSimulatedServiceLoss(name)
	} else if service != nil && !state.AnyReady(slices) {
		f = p.CheckSimulatedEndpointLoss(name, service, nil)
	}
	if f != nil {
		f = f.WithConsequence("The load balancers that use its NEGs would have no backend.")
		p.Report(trace.Result{Field: requestField, Subject: "NEGs", Finding: f})
	}
}
