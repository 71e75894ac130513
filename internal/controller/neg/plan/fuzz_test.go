package plan

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

func FuzzADescriptionIsOfOneClusterAndOnePort(f *testing.F) {
	ours, theirs := Cluster{UID: "ours", Adopt: true}, Cluster{UID: "theirs", Adopt: true}
	f.Add(ours.Describe(Owner{types.NamespacedName{Namespace: "shop", Name: "api"}, 80}))
	f.Add(`{"cluster-uid":"ours","namespace":"shop","service-name":"api","port":"0"}`)
	f.Fuzz(func(t *testing.T, described string) {
		owner, err := ours.Owner(described)
		if err != nil {
			return
		}
		if _, err := theirs.Owner(described); err == nil || owner.Port < 1 {
			t.Errorf("taken as %v, and by another cluster: %v", owner, err)
		}
		if again, err := (Cluster{UID: ours.UID}).Owner(ours.Describe(owner)); again != owner {
			t.Errorf("%v, then %v (%v)", owner, again, err)
		}
	})
}

func FuzzEveryPortGetsAValidName(f *testing.F) {
	f.Add("shop", "api", uint16(80))
	f.Add("a", strings.Repeat("b", 63), uint16(1))
	f.Fuzz(func(t *testing.T, namespace, service string, port uint16) {
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Label(service)) > 0 {
			return
		}
		name := Cluster{ID: "0123456789abcdef"}.Name(Owner{types.NamespacedName{Namespace: namespace, Name: service}, int32(port)})
		if faults := validation.IsDNS1035Label(name); len(faults) > 0 {
			t.Errorf("%s: %q", name, faults)
		}
	})
}
