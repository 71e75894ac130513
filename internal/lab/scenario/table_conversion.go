package scenario

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var conversion = []row{{
	name: "convert-no-objects", kinds: converter, about: "The converter works, and there is no object to read.",
	setup: noObjects,
	truth: works, want: healthy,
}, {
	name: "convert-no-objects-dead", kinds: converter, about: "The certificate is untrusted; with no objects, lists succeed and the first write fails.",
	setup: all(noObjects, ownCA),
	truth: fails(untrusted), want: broken(finding.CertificateUntrusted),
}, {
	name: "convert-v1beta1-review", kinds: converter, about: "The converter speaks only v1beta1, where a reply needs no uid.",
	setup: all(func(a *lab.App) { a.CRD.Spec.Conversion.Webhook.ConversionReviewVersions = []string{"v1beta1"} }, convertsWithoutUID),
	truth: works, want: proven,
}, {
	name: "convert-uid-missing", kinds: converter, about: "The reply leaves out the request's uid.",
	setup: convertsWithoutUID,
	truth: fails(`expected response.uid`), want: broken(finding.BadResponse),
}, {
	name: "convert-drops-objects", kinds: converter, about: "The reply reports success and holds no objects.",
	setup: converting(func(response *apiextensionsv1.ConversionResponse) { response.ConvertedObjects = nil }),
	truth: fails(`returned 0 objects`), want: broken(finding.BadResponse),
}, {
	name: "convert-refuses", kinds: converter, about: "The converter reports failure for every object.",
	setup: converting(func(response *apiextensionsv1.ConversionResponse) {
		response.Result = metav1.Status{Status: metav1.StatusFailure, Message: "no conversion is registered"}
	}),
	truth: fails(`no conversion is registered`), want: broken(finding.BadResponse),
}, {
	name: "convert-needs-whole-review", kinds: converter, about: "The converter crashes without the empty response that the API server sends along, and there is no object to read.",
	setup: all(noObjects, needsResponse),
	truth: works, want: healthy,
}, {
	name: "convert-needs-fields", kinds: converter, about: "The converter refuses a spec without its required field, which is in base64, and there is no object to read.",
	setup: all(noObjects, requiresKey, answering(lab.Convert(func(review *apiextensionsv1.ConversionReview) {
		if bytes.Contains(review.Request.Objects[0].Raw, []byte(`"spec":{}`)) {
			review.Response.Result = metav1.Status{Status: metav1.StatusFailure, Message: "the key is empty"}
		}
	}))),
	truth: works, want: healthy,
}, {
	name: "convert-one-drops-uid", kinds: converter, about: "One of three replicas leaves the uid out of each object.",
	setup: all(replicas(3), converting(func(response *apiextensionsv1.ConversionResponse) {
		for _, converted := range response.ConvertedObjects {
			converted.Object.(metav1.Object).SetUID("")
		}
	})),
	truth: failsSometimes(`must have the same UID`), want: degraded(finding.BadResponse).naming("{app}-2", "uid"),
}, {
	name: "convert-lacks-version", kinds: converter, about: "The CRD serves a third version, which the converter does not know.",
	setup: all(func(a *lab.App) {
		third := a.CRD.Spec.Versions[1]
		third.Name = "v1alpha1"
		a.CRD.Spec.Versions = append(a.CRD.Spec.Versions, third)
	}, answering(lab.Convert(func(review *apiextensionsv1.ConversionReview) {
		if strings.HasSuffix(review.Request.DesiredAPIVersion, "/v1alpha1") {
			review.Response.Result = metav1.Status{Status: metav1.StatusFailure, Message: "v1alpha1 is not registered"}
		}
	}))),
	truth: fails(`v1alpha1 is not registered`), want: broken(finding.BadResponse).naming("v1alpha1"),
}, {
	name: "convert-one-version", kinds: converter, about: "The converter is gone, and the CRD has only ever had one version.",
	setup: all(uninstalled, func(a *lab.App) { a.CRD.Spec.Versions = a.CRD.Spec.Versions[:1] }),
	truth: neverCalled, want: idle(),
}, {
	name: "convert-old-objects", kinds: converter, about: "The converter is gone and one version is served, but objects are stored in an older one.",
	setup: all(uninstalled, func(a *lab.App) {
		versions := a.CRD.Spec.Versions
		versions[0].Storage, versions[1].Storage = false, true
		a.Sample.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{Group: a.Domain(), Version: versions[1].Name, Kind: a.CRD.Spec.Names.Kind})
	}),
	then: func(ctx context.Context, a *lab.App) error {
		versions := a.CRD.Spec.Versions
		versions[0].Storage, versions[1].Storage, versions[1].Served = true, false, false
		return a.Lab().Patch(ctx, a.CRD, map[string]any{"spec": map[string]any{"versions": versions}})
	},
	truth: fails(noService), want: broken(finding.ServiceNotFound).naming("garbage"),
}}

var convertsWithoutUID = converting(func(response *apiextensionsv1.ConversionResponse) { response.UID = "" })

var needsResponse = answering(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	review, _ := io.ReadAll(r.Body)
	if !bytes.Contains(review, []byte(`"response":{`)) {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(review))
	lab.Convert(nil).ServeHTTP(w, r)
}))

func requiresKey(a *lab.App) {
	type properties = map[string]apiextensionsv1.JSONSchemaProps
	a.CRD.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties = properties{
		"spec": {Type: "object", Required: []string{"key"}, Properties: properties{"key": {Type: "string", Format: "byte"}}},
	}
}

func noObjects(a *lab.App) { a.Sample = nil }

func converting(change func(*apiextensionsv1.ConversionResponse)) edit {
	return answering(lab.Convert(func(review *apiextensionsv1.ConversionReview) { change(review.Response) }))
}
