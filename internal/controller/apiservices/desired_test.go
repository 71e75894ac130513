package apiservices

import (
	"testing"

	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
)

func TestWhoseBundleStays(t *testing.T) {
	for name, c := range map[string]struct {
		before, written, after, want string
		injector, insecure           bool
	}{
		"injected where the entry has none":   {written: "theirs", want: "theirs"},
		"injected over a placeholder":         {before: "ours", written: "theirs", after: "ours", injector: true, want: "theirs"},
		"drift":                               {before: "ours", written: "theirs", after: "ours", want: "ours"},
		"changed before the injector came":    {before: "ours", after: "new", injector: true, want: "new"},
		"taken out of the entry":              {before: "ours"},
		"not allowed beside the insecure one": {written: "theirs", insecure: true},
	} {
		set, entry := &v1alpha1.APIServiceSet{}, &v1alpha1.APIServiceTemplate{}
		entry.Spec.Service, entry.Spec.CABundle = &v1alpha1.ServiceReference{Namespace: "a", Name: "a"}, []byte(c.before)
		if c.injector {
			entry.Metadata.Annotations = map[string]string{"cert-manager.io/inject-ca-from": "a/a"}
		}
		live := desired(set, entry, &apiregistrationv1.APIService{})
		if c.written != "" {
			live.Spec.CABundle = []byte(c.written)
		}
		entry.Spec.CABundle, entry.Spec.InsecureSkipTLSVerify = []byte(c.after), c.insecure
		if got := string(desired(set, entry, live).Spec.CABundle); got != c.want {
			t.Errorf("%s: the bundle is %q, not %q", name, got, c.want)
		}
	}
}
