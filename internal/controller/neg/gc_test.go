package neg

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/negspec"
)

func TestIsGarbage(t *testing.T) {
	const noPorts = `{"ingress":true}`
	edited, inStatus := webService(noPorts), webService("")
	edited.ResourceVersion = "2"
	inStatus.Annotations[negspec.StatusAnnotation] = `{"network_endpoint_groups":{"80":"web"},"zones":["a"]}`
	for name, c := range map[string]struct {
		// cached is the Service that was last planned, and live what the API server has.
		cached, live        *corev1.Service
		misconfigured, want bool
	}{
		"the Service is gone":            {cached: webService(exposePort80), want: true},
		"the annotation is gone":         {cached: webService(""), live: webService(""), want: true},
		"no port needs the NEG":          {cached: webService(noPorts), live: webService(noPorts), want: true},
		"wanted, but misconfigured":      {cached: webService(exposePort80), live: webService(exposePort80), misconfigured: true, want: true},
		"wanted":                         {cached: webService(exposePort80), live: webService(exposePort80)},
		"the annotation is malformed":    {cached: webService("{"), live: webService("{"), misconfigured: true},
		"the cache is behind":            {cached: webService(noPorts), live: edited},
		"the cache lacks the Service":    {live: webService(exposePort80)},
		"the status still names the NEG": {cached: inStatus, live: inStatus},
	} {
		withFixture(t, func(f *fixture) {
			f.syncerWith()
			if c.cached != nil {
				f.set(f.objects.services, c.cached)
			}
			f.replan()
			neg := gce.Group{Ref: webNEG, Misconfigured: c.misconfigured}
			if got := isGarbage(neg, 80, c.live, f.plans.get(web)); got != c.want {
				f.t.Errorf("%s: got %t", name, got)
			}
		})
	}
}
