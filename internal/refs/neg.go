package refs

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/resource"
)

// NEGServices are the Services that ask for Google Cloud network endpoint groups. They are
// not among Kinds: nothing lists or watches them for their own sake, and only check traces them.
var NEGServices = &Kind{
	Type: resource.Type{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("services"), Kind: "Service", Namespaced: true},
	describe: func(o resource.Object, r *Referrer) {
		r.NEGs = &NEGs{}
		r.NEGs.Request, r.NEGs.Malformed = negspec.Parse(o.GetAnnotations()[negspec.Annotation])
		r.NEGs.Status = o.GetAnnotations()[negspec.StatusAnnotation]
	},
}

// The fields that results about NEGs name.
const (
	NEGField       = "metadata.annotations[" + negspec.Annotation + "]"
	NEGStatusField = "metadata.annotations[" + negspec.StatusAnnotation + "]"
)

// NEGs is what a Service's annotations say.
type NEGs struct {
	Request   negspec.Request
	Malformed error
	// Status is empty where there is none.
	Status string
}

// NEGsOf returns nil for a Service that does not ask for NEGs.
func NEGsOf(service *corev1.Service) *Referrer {
	if _, annotated := service.Annotations[negspec.Annotation]; !annotated {
		return nil
	}
	referrer := NEGServices.Referrer(service)
	if referrer.NEGs.Malformed == nil && referrer.NEGs.Request.Declines() {
		return nil
	}
	return referrer
}
