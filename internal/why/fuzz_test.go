package why

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
)

func FuzzAQuestionIsOfOneSortOrAnError(f *testing.F) {
	for _, words := range []string{"ns/a", "svc a", "ing/a crd/b", "a.b.c", `failed calling webhook "a.b.c": Post "https://[::1]:1/"`, "resource list for a.io/v1"} {
		f.Add(words)
	}
	f.Fuzz(func(t *testing.T, words string) {
		q, err := Parse(kinds.All(), []string{words})
		if err != nil {
			return
		}
		sorts := slices.DeleteFunc([]bool{len(q.objects) > 0, q.namespace != "", q.service != "", len(q.mentions) > 0}, func(set bool) bool { return !set })
		if len(sorts) != 1 || !kube.Nameable(resource.Scope{Namespace: q.namespace, Name: q.service}) {
			t.Errorf("%+v", q)
		}
	})
}

func FuzzAFailedWebhookIsFoundInAnyLog(f *testing.F) {
	f.Add("E0102 retrying", "policy.example.com", "EOF")
	f.Add("failed calling webhook", "a.b.c", "\x1b[0m")
	f.Fuzz(func(t *testing.T, before, name, after string) {
		if len(validation.IsFullyQualifiedName(nil, name)) > 0 {
			return
		}
		message := fmt.Sprintf("Internal error occurred: failed calling webhook %q: %s", name, after)
		for _, passedOn := range []string{message, strconv.Quote(message)} {
			if found := readMentions(before + "\n" + passedOn); !slices.ContainsFunc(found, func(c mention) bool { return c.about == admission && c.name == name && !c.denied }) {
				t.Errorf("%q gives %v", before+"\n"+passedOn, found)
			}
		}
	})
}

func FuzzWhatRemainsInANamespaceIsReadBack(f *testing.F) {
	f.Add("widgets", "example.com")
	f.Add("pods", "")
	f.Fuzz(func(t *testing.T, plural, group string) {
		if len(validation.IsDNS1035Label(plural)) > 0 || group != "" && len(validation.IsDNS1123Subdomain(group)) > 0 {
			return
		}
		count := plural + "." + group + " has 2 resource instances"
		got := newDeletion(&corev1.Namespace{Status: corev1.NamespaceStatus{Conditions: []corev1.NamespaceCondition{{
			Type: corev1.NamespaceContentRemaining, Status: corev1.ConditionTrue, Message: "Some resources are remaining: " + strings.Join([]string{count, count}, ", "),
		}}}}).remaining
		if want := (schema.GroupResource{Group: group, Resource: plural}); !slices.Equal(got, []schema.GroupResource{want, want}) {
			t.Error(got)
		}
	})
}
