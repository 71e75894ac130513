package refs

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubeplumb/plumb/finding"
)

func FuzzOnlyWholeEntriesAreIgnored(f *testing.F) {
	f.Add("ServiceNotFound, NoAddress\n,,Degraded")
	f.Fuzz(func(t *testing.T, value string) {
		meta := metav1.ObjectMeta{Annotations: map[string]string{finding.IgnoreAnnotation: value}}
		got := NewReferrer(CRDs, &metav1.PartialObjectMetadata{ObjectMeta: meta}).Ignore
		// An empty entry would match a result that has no reason.
		if want := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }); !slices.Equal(got, want) || slices.Contains(got, "") {
			t.Errorf("%q, want %q", got, want)
		}
	})
}

// An answer from a part of a request must hold whatever the rest is.
func FuzzAConditionIsCertainOnlyOfWhatItReads(f *testing.F) {
	for _, expression := range []string{
		`object.metadata.namespace != "shop" || has(object.spec.hostNetwork)`, `"skip" in object.metadata.labels`, `request.userInfo.username == 'a'`,
		`r"\" == "" || has(object.spec.hostNetwork) || "" == "a"`, "// it's\nhas(object.spec.hostNetwork) // it's", `'''a'b''' == "" || has(object.spec.hostNetwork) || '' == 'a'`,
		`dyn(request)["userInfo"].username == "maker"`,
	} {
		f.Add(expression)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		hook := &Admission{conditions: newConditions([]registrationv1.MatchCondition{{Name: "only", Expression: expression}})}
		write := Write{
			Request: Request{Operation: registrationv1.Create, Resource: corev1.SchemeGroupVersion.WithResource("pods"), Namespaced: true},
			Kind:    "Pod", Namespace: "shop", Object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}},
		}
		fromPart := hook.ConditionsMatch(write)
		write.Known, write.User = KnownWhole, &user.DefaultInfo{Name: "maker"}
		write.Object = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: map[string]string{"skip": ""}}, Spec: corev1.PodSpec{HostNetwork: true}}
		if fromWhole := hook.ConditionsMatch(write); fromPart != Maybe && fromPart != fromWhole {
			t.Errorf("%d from the namespace alone, and %d from the whole request", fromPart, fromWhole)
		}
	})
}
