package scenario

import (
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var admission = []row{{
	name: "path-wrong", kinds: webhooks, about: "The reference names a path that the server does not serve.",
	setup: wrongPath,
	truth: fails("webhook.*" + notFound), want: broken(finding.PathNotFound).naming("/v2/hook"),
}, {
	name: "one-without-path", kinds: validating, about: "One of three replicas is an older build that lacks the path.",
	setup: all(replicas(3), answering(http.NotFoundHandler())),
	truth: failsSometimes(notFound), want: degraded(finding.PathNotFound).naming("{app}-2"),
}, {
	name: "path-none", kinds: validating, about: "The reference has no path, and the server answers at its root.",
	setup: all(answering(lab.Admit(nil)), func(a *lab.App) { a.Ref.Path = "" }),
	truth: works, want: proven,
}, {
	name: "path-trailing-slash", kinds: validating, about: "A fail-open webhook's path ends in a slash, which the API server drops.",
	setup: all(failOpen, func(a *lab.App) { a.Ref.Path += "/" }),
	truth: works, want: healthy.at(finding.Probe),
}, {
	name: "hangs", kinds: admitters, about: "The handler never answers.",
	setup: hangs,
	truth: fails(timedOut), want: broken(finding.ResponseTimeout),
}, {
	name: "endless-reply", kinds: validating, about: "The reply never ends.",
	setup: neverEnds,
	truth: fails(timedOut), want: broken(finding.ResponseTimeout, finding.BadResponse),
}, {
	name: "server-error", kinds: webhooks, about: "The handler answers 500 to everything, an object that exists included.",
	setup: all(storedSample, answering(status(http.StatusInternalServerError))),
	truth: fails(`webhook.*an error on the server`), want: broken(finding.BadResponse),
}, {
	name: "login-page", kinds: validating, about: "The handler redirects to a login page.",
	setup: redirectsToLogin,
	truth: fails(`json parse error`), want: broken(finding.BadResponse),
}, {
	name: "path-moved", kinds: validating, about: "The path redirects with 307 to the real one, which the API server follows.",
	setup: all(wrongPath, intercept(at("/v2/hook"), http.RedirectHandler("/validate", http.StatusTemporaryRedirect))),
	truth: works, want: proven,
}, {
	name: "uid-missing", kinds: admitters, about: "The reply leaves out the request's uid.",
	setup: dropsUID,
	truth: fails(`expected response.uid`), want: broken(finding.BadResponse).naming("uid"),
}, {
	name: "response-missing", kinds: validating, about: "The reply is a review without a response.",
	setup: reviewing(func(review *admissionv1.AdmissionReview) { review.Response = nil }),
	truth: fails(`response was absent`), want: broken(finding.BadResponse),
}, {
	name: "patch-untyped", kinds: mutating, about: "The reply has a patch and no patchType.",
	setup: reviewing(func(review *admissionv1.AdmissionReview) { review.Response.Patch = []byte("[]") }),
	truth: fails(`not response.patchType`), want: broken(finding.BadResponse),
}, {
	name: "patch-misses", kinds: mutating, about: "The patch adds a label, and so does not apply to an object that has none.",
	setup: addsLabel,
	truth: fails(`doc is missing path`), want: unverified(finding.BadResponse).naming("/metadata/labels/owner"),
}, {
	name: "patch-on-delete", kinds: mutating, about: "The rules match only DELETE, and the reply has a patch.",
	setup: all(only(admissionregistrationv1.Delete), addsLabel),
	truth: fails(`attempted to modify the object`), want: broken(finding.BadResponse).naming("delete"),
}, {
	name: "denies", kinds: admitters, about: "The webhook denies every request.",
	setup: reviewing(func(review *admissionv1.AdmissionReview) {
		review.Response.Allowed, review.Response.Result = false, &metav1.Status{Message: "an owner label is required"}
	}),
	truth: works, want: proven,
}, {
	name: "shared-name", kinds: mutating, about: "A validating webhook has the same name, as in cert-manager, and every request is denied in that name.",
	setup: all(reviewing(func(review *admissionv1.AdmissionReview) { review.Response.Allowed = false }),
		func(a *lab.App) { a.Extra = append(a.Extra, a.ReferrerOf(lab.Validating)) }),
	truth: works, want: proven,
}, {
	name: "v1beta1-review", kinds: admitters, about: "The webhook speaks only v1beta1, where a reply needs neither uid nor kind.",
	setup: all(func(a *lab.App) { a.Webhooks[0].AdmissionReviewVersions = []string{"v1beta1"} },
		reviewing(func(review *admissionv1.AdmissionReview) {
			review.TypeMeta, review.Response.UID = metav1.TypeMeta{}, ""
		})),
	truth: works, want: proven,
}, {
	name: "v1beta1-answered-in-v1", kinds: validating, about: "A fail-open webhook asks for v1beta1 reviews, and always answers in v1.",
	setup: all(failOpen, func(a *lab.App) { a.Webhooks[0].AdmissionReviewVersions = []string{"v1beta1", "v1"} },
		reviewing(func(review *admissionv1.AdmissionReview) { review.APIVersion = admissionv1.SchemeGroupVersion.String() })),
	truth: skipped, want: broken(finding.BadResponse).naming("v1beta1"),
}, {
	name: "wary-of-probes", kinds: admitters, about: "The handler crashes on made-up reviews, and answers real ones.",
	setup: crashesOn(func(request *admissionv1.AdmissionRequest) bool { return request.UserInfo.Username == "plumb-probe" }),
	truth: works, want: proven,
}, {
	name: "needs-whole-review", kinds: validating, about: "A fail-open handler crashes unless the review has every field that the API server sends.",
	setup: all(failOpen, crashesOn(func(request *admissionv1.AdmissionRequest) bool {
		return request.RequestKind == nil || request.RequestResource == nil || request.DryRun == nil ||
			request.Object.Raw == nil || request.Options.Raw == nil
	})),
	truth: works, want: healthy.at(finding.Probe),
}, {
	name: "fail-open", kinds: admitters, about: "A working webhook fails open, so a request that passes proves nothing.",
	setup: failOpen,
	truth: works, want: healthy.at(finding.Probe),
}, {
	name: "fail-open-missing", kinds: admitters, about: "A fail-open webhook's Service is gone.",
	setup: all(failOpen, uninstalled),
	truth: skipped, want: broken(finding.ServiceNotFound),
}, {
	name: "fail-open-untrusted", kinds: admitters, about: "A fail-open webhook serves an untrusted certificate.",
	setup: all(failOpen, ownCA),
	truth: skipped, want: broken(finding.CertificateUntrusted).at(finding.Probe),
}, {
	name: "fail-open-no-uid", kinds: validating, about: "A fail-open webhook leaves out the uid.",
	setup: all(failOpen, dropsUID),
	truth: skipped, want: broken(finding.BadResponse),
}, {
	name: "fail-open-firewall", kinds: mutating, about: "Four fail-open webhooks of 2 s each are behind a firewall, and are waited for in turn.",
	setup: all(failOpen, firewalled, func(a *lab.App) {
		for i := range 3 {
			hook := a.Webhooks[0]
			hook.Name = fmt.Sprintf("step-%d.%s", i+2, hook.Name)
			a.Webhooks = append(a.Webhooks, hook)
		}
	}),
	truth: skipped, want: broken(finding.UnreachableFromAPIServer).naming("8s"),
}, {
	name: "no-rules", kinds: admitters, about: "The webhook has not filled in its rules yet.",
	setup: func(a *lab.App) { a.Webhooks[0].Rules = nil },
	truth: neverCalled, want: idle(),
}, {
	name: "exempt-rules", kinds: validating, about: "The Service is gone, and the rules name only webhook configurations, which no webhook sees.",
	setup: all(uninstalled, func(a *lab.App) {
		clusterScoped(a, admissionregistrationv1.GroupName, "validatingwebhookconfigurations")
		a.Sample = &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "sample"}}
	}),
	truth: neverCalled, want: idle(finding.ServiceNotFound),
}, {
	name: "named-namespaces", kinds: validating, about: "The webhook sees the creation of two namespaces, of which one exists.",
	setup: func(a *lab.App) {
		clusterScoped(a, corev1.GroupName, "namespaces")
		a.Sample = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.Name + "-next"}}
		a.Webhooks[0].NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: []string{a.Name, a.Sample.GetName()},
		}}}
	},
	truth: works, want: proven,
}, {
	name: "update-only", kinds: validating, about: "The rules match only UPDATE.",
	setup: only(admissionregistrationv1.Update),
	truth: works, want: healthy,
}, {
	name: "delete-only", kinds: validating, about: "The rules match only DELETE, and the handler crashes without the old object.",
	setup: all(only(admissionregistrationv1.Delete), crashesOn(func(request *admissionv1.AdmissionRequest) bool { return request.OldObject.Raw == nil })),
	truth: works, want: healthy,
}, {
	name: "delete-only-dead", kinds: validating, about: "The rules match only DELETE, and the port is closed.",
	setup: all(only(admissionregistrationv1.Delete), stopped),
	truth: fails(refused), want: broken(finding.ConnectionRefused),
}, {
	name: "object-selector", kinds: admitters, about: "The webhook is called only for objects with a label.",
	setup: optIn,
	truth: works, want: proven,
}, {
	name: "object-selector-dead", kinds: validating, about: "The webhook is called only for objects with a label, and leaves out the uid.",
	setup: all(optIn, dropsUID),
	truth: fails(`expected response.uid`), want: broken(finding.BadResponse),
}, {
	name: "match-condition", kinds: validating, about: "A match condition lets through only one object's name.",
	setup: onlyTheSample,
	truth: works, want: healthy,
}, {
	name: "match-condition-dead", kinds: validating, about: "A match condition spares most requests an untrusted certificate, so a dry run passes.",
	setup: all(onlyTheSample, ownCA),
	truth: fails(untrusted), want: broken(finding.CertificateUntrusted),
}, {
	name: "spares-itself", kinds: validating, about: "A fail-closed pod webhook with the longest legal timeout spares its own namespace and the system's.",
	setup: all(guardsPods("tenant"), func(a *lab.App) { a.Webhooks[0].TimeoutSeconds = new(int32(30)) }),
	truth: works, want: healthy,
}, {
	name: "through-aggregator", kinds: validating, about: "The webhook is `default/kubernetes` with no caBundle, at a path that an APIService serves.",
	setup: all(intercept(func(r *http.Request) bool { return r.Method == http.MethodPost }, lab.Admit(nil)), func(a *lab.App) {
		a.Extra = append(a.Extra, a.ReferrerOf(lab.APIService))
		a.Ref = lab.Ref{Namespace: metav1.NamespaceDefault, Service: "kubernetes", Port: 443, Path: "/apis/" + a.Domain() + "/v1/reviews"}
	}),
	truth: works, want: proven,
}, {
	name: "ignored", kinds: validating, about: "The Service is gone, and an annotation accepts that.",
	setup: all(uninstalled, func(a *lab.App) { a.Annotations = map[string]string{finding.IgnoreAnnotation: "ServiceNotFound"} }),
	truth: fails(noService), want: broken(finding.ServiceNotFound).markedIgnored(),
}}

var urls = []row{{
	name: "url", kinds: webhooks, about: "A working server outside the cluster.",
	setup: byURL,
	truth: works, want: proven,
}, {
	name: "url-closed", kinds: webhooks, about: "Nothing listens at the URL.",
	setup: all(byURL, stopped),
	truth: fails(refused), want: broken(finding.ConnectionRefused).at(finding.EndToEnd),
}, {
	name: "url-untrusted", kinds: webhooks, about: "The server's certificate is from another CA.",
	setup: all(byURL, ownCA),
	truth: fails(untrusted), want: broken(finding.CertificateUntrusted).at(finding.EndToEnd),
}, {
	name: "url-expired", kinds: validating, about: "The server's certificate has expired.",
	setup: all(byURL, issued(lapsed)),
	truth: fails(outOfDate), want: broken(finding.CertificateExpired).at(finding.EndToEnd),
}, {
	name: "url-path-wrong", kinds: validating, about: "The server does not serve the URL's path.",
	setup: all(wrongPath, byURL),
	truth: fails(notFound), want: broken(finding.PathNotFound).at(finding.EndToEnd),
}, {
	name: "url-firewall", kinds: validating, about: "Packets to the server are dropped.",
	setup: all(byURL, firewalled),
	truth: fails(timedOut), want: broken(finding.UnreachableFromAPIServer, finding.ResponseTimeout).at(finding.EndToEnd),
}, {
	name: "url-fail-open", kinds: validating, about: "Nothing listens at a fail-open webhook's URL, which plumb does not dial unasked.",
	setup: all(byURL, stopped, failOpen),
	truth: skipped, want: unverified(),
}}

var dropsUID = reviewing(func(review *admissionv1.AdmissionReview) { review.Response.UID = "" })

var addsLabel = reviewing(func(review *admissionv1.AdmissionReview) {
	review.Response.Patch = []byte(`[{"op":"add","path":"/metadata/labels/owner","value":"nobody"}]`)
	review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
})

func clusterScoped(a *lab.App, group, resource string) {
	rule := &a.Webhooks[0].Rules[0]
	rule.APIGroups, rule.Resources, rule.Scope = []string{group}, []string{resource}, new(admissionregistrationv1.ClusterScope)
}

func reviewing(change func(*admissionv1.AdmissionReview)) edit { return answering(lab.Admit(change)) }

func wrongPath(a *lab.App) { a.Ref.Path = "/v2/hook" }

func crashesOn(matches func(*admissionv1.AdmissionRequest) bool) edit {
	return reviewing(func(review *admissionv1.AdmissionReview) {
		if matches(review.Request) {
			panic(http.ErrAbortHandler)
		}
	})
}

func only(operation admissionregistrationv1.OperationType) edit {
	return func(a *lab.App) {
		a.Webhooks[0].Rules[0].Operations[0] = operation
		a.Extra = append(a.Extra, a.Sample)
	}
}

func optIn(a *lab.App) {
	labels := map[string]string{"policy": "enforce"}
	a.Webhooks[0].ObjectSelector = &metav1.LabelSelector{MatchLabels: labels}
	a.Sample.SetLabels(labels)
}

func onlyTheSample(a *lab.App) {
	a.Webhooks[0].MatchConditions = []admissionregistrationv1.MatchCondition{{Name: "sample", Expression: `request.name == "sample"`}}
}
