package refs

import (
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
)

func TestConditionsAnswerOnlyFromWhatIsKnown(t *testing.T) {
	// The answers are for knowing the namespace, the labels too, and the whole pod with its user.
	for expression, want := range map[string][3]Certainty{
		`request.namespace == "shop"`:                  {Yes, Yes, Yes},
		`object.metadata.namespace != "shop"`:          {No, No, No},
		`oldObject == null && object.kind == "Pod"`:    {Yes, Yes, Yes},
		`request.resource.resource != "object.store"`:  {Yes, Yes, Yes},
		`!("skip" in object.metadata.labels)`:          {Maybe, No, No},
		`has(object.spec.hostNetwork)`:                 {Maybe, Maybe, Yes},
		`object["spec"].hostNetwork == false`:          {Maybe, Maybe, No},
		`request.userInfo.username == "maker"`:         {Maybe, Maybe, Yes},
		`object.spec.nodeSelector.zone == "a"`:         {Maybe, Maybe, Maybe},
		`!authorizer.path("/").check("get").allowed()`: {Maybe, Maybe, Maybe},
		`not CEL`: {Maybe, Maybe, Maybe},
	} {
		hook := &Admission{conditions: newConditions([]registrationv1.MatchCondition{{Name: "only", Expression: expression}})}
		for known, answer := range want {
			write := Write{
				Request: Request{Operation: registrationv1.Create, Resource: corev1.SchemeGroupVersion.WithResource("pods"), Namespaced: true},
				Kind:    "Pod", Namespace: "shop", Known: Known(known),
				Object: &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: map[string]string{"skip": ""}},
					Spec:       corev1.PodSpec{HostNetwork: true},
				},
			}
			if write.Known == KnownWhole {
				write.User = &user.DefaultInfo{Name: "maker"}
			}
			if got := hook.ConditionsMatch(write); got != answer {
				t.Errorf("%s, knowing %d: got %d, want %d", expression, known, got, answer)
			}
		}
	}
}
