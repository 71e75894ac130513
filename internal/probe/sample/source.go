// Package sample makes up requests that a webhook's rules match: reviews for its replicas, and dry runs for the API server.
package sample

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/memo"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Name is the name of every made-up object and user.
const Name = "plumb-probe"

const (
	// lookupLimit is how long one look-up may take. Its failure only costs evidence.
	lookupLimit = 10 * time.Second
	maxTargets  = 4
)

// Source looks up what making requests needs, each thing once.
type Source struct {
	client    *kube.Client
	home      string
	documents memo.Map[string, []byte]
	failed    atomic.Bool
}

// NewSource returns a source that prefers the namespace home.
func NewSource(client *kube.Client, home string) *Source { return &Source{client: client, home: home} }

// Failed reports whether a look-up got no answer, so that there may be trials which the source did not find.
func (s *Source) Failed() bool { return s.failed.Load() }

// lookUp returns nil for a document that cannot be read.
func lookUp[T any](ctx context.Context, s *Source, request kube.Request) *T {
	body := s.documents.Get(request.Path+"?"+request.Query.Encode(), func() []byte {
		ctx, cancel := context.WithTimeout(ctx, lookupLimit)
		defer cancel()
		var reply *kube.Reply
		err := kube.Unthrottled(ctx, lookupLimit, func() (err error) {
			reply, err = s.client.Do(ctx, request)
			return err
		})
		if err != nil || mayPass(request, reply) {
			s.failed.Store(true)
		}
		if err != nil || !reply.OK() {
			return nil
		}
		return reply.Body
	})
	document := new(T)
	if json.Unmarshal(body, document) != nil {
		return nil
	}
	return document
}

// mayPass reports whether a reply is a trouble of the API server's own. A converter's error lasts, and is another
// reference's fault. So is one in a version's discovery, which the API server has in memory unless it is aggregated.
func mayPass(request kube.Request, reply *kube.Reply) bool {
	discovery, _ := path.Match("/apis/*/*", request.Path)
	failed := !discovery && (reply.Code == http.StatusInternalServerError || reply.Code == http.StatusGatewayTimeout)
	return (failed || reply.Code == http.StatusTooManyRequests) && !bytes.Contains(reply.Body, []byte("conversion webhook for "))
}

// target is an operation on a resource.
type target struct {
	operation   registrationv1.OperationType
	resource    schema.GroupVersionResource
	subresource string
	kind        schema.GroupVersionKind
	namespaced  bool
	// stored is set for a resource that the API server keeps itself. Others may ignore dryRun, or skip admission.
	stored   bool
	template func() resource.Object
}

func (t target) request() refs.Request {
	return refs.Request{Operation: t.operation, Resource: t.resource, Subresource: t.subresource, Namespaced: t.namespaced}
}

// targets returns a few operations that the webhook's rules match, those that suit a dry run first.
func (s *Source) targets(ctx context.Context, hook *refs.Admission) []target {
	known := builtIns()
	if created := matching(hook, known, registrationv1.Create); len(created) > 0 {
		return slices.Concat(created, matching(hook, known, registrationv1.Update))
	}
	known = append(known, s.discover(ctx, hook)...)
	var found []target
	for _, operation := range operations {
		found = append(found, matching(hook, known, operation)...)
	}
	return found
}

var operations = []registrationv1.OperationType{registrationv1.Create, registrationv1.Update, registrationv1.Delete, registrationv1.Connect}

// connectors are the subresources whose requests are CONNECT, and no others are.
var connectors = []string{"attach", "exec", "portforward", "proxy"}

func matching(hook *refs.Admission, known []target, operation registrationv1.OperationType) []target {
	var found []target
	for _, t := range known {
		t.operation = operation
		possible := slices.Contains(connectors, t.subresource) == (operation == registrationv1.Connect)
		if t.subresource == "status" || t.subresource == "scale" {
			possible = operation == registrationv1.Update
		}
		if possible && len(found) < maxTargets && hook.RulesMatch(t.request()) {
			found = append(found, t)
		}
	}
	return found
}

// discover lists the resources of the versions that the rules name.
func (s *Source) discover(ctx context.Context, hook *refs.Admission) []target {
	var found []target
	deadline := time.Now().Add(lookupLimit)
	for _, gv := range s.versions(ctx, hook) {
		if time.Now().After(deadline) {
			break
		}
		list := lookUp[metav1.APIResourceList](ctx, s, kube.Request{Path: resource.Prefix(gv)})
		if list == nil {
			continue
		}
		for _, served := range list.APIResources {
			plural, subresource, _ := strings.Cut(served.Name, "/")
			t := target{resource: gv.WithResource(plural), subresource: subresource, kind: gv.WithKind(served.Kind), namespaced: served.Namespaced}
			if served.Version != "" {
				t.kind.Group, t.kind.Version = served.Group, served.Version
			}
			// Webhooks never see their own group, and only stored resources have a storage version.
			t.stored = gv.Group != registrationv1.GroupName && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool {
				return r.Name == plural && r.StorageVersionHash != ""
			})
			if subresource != "" || !slices.ContainsFunc(builtIns(), func(b target) bool { return b.resource == t.resource }) {
				found = append(found, t)
			}
		}
		if len(matching(hook, found, registrationv1.Create)) > 0 {
			break
		}
	}
	return found
}

func (s *Source) versions(ctx context.Context, hook *refs.Admission) []schema.GroupVersion {
	var versions []schema.GroupVersion
	add := func(gv schema.GroupVersion) {
		// Rules are not validated, and these names go into a path.
		valid := (gv.Group == "" || len(validation.IsDNS1123Subdomain(gv.Group)) == 0) && len(validation.IsDNS1123Label(gv.Version)) == 0
		if valid && !slices.Contains(versions, gv) {
			versions = append(versions, gv)
		}
	}
	for _, rule := range hook.Rules {
		for _, group := range rule.APIGroups {
			for _, version := range rule.APIVersions {
				add(schema.GroupVersion{Group: group, Version: version})
				if group != "*" && version != "*" {
					continue
				}
				for _, served := range s.servedVersions(ctx) {
					if (group == "*" || group == served.Group) && (version == "*" || version == served.Version) {
						add(served)
					}
				}
			}
		}
	}
	return versions
}

func (s *Source) servedVersions(ctx context.Context) []schema.GroupVersion {
	versions := []schema.GroupVersion{{Version: "v1"}}
	if list := lookUp[metav1.APIGroupList](ctx, s, kube.Request{Path: "/apis"}); list != nil {
		for _, group := range list.Groups {
			for _, version := range group.Versions {
				versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
			}
		}
	}
	return versions
}

// local reports whether the API server serves a version itself, and so runs its admission.
func (s *Source) local(ctx context.Context, gv schema.GroupVersion) bool {
	if !strings.Contains(gv.Group, ".") {
		return true
	}
	location := resource.Path(refs.APIServices.GroupVersionResource, "") + "/" + gv.Version + "." + gv.Group
	api := lookUp[apiregistrationv1.APIService](ctx, s, kube.Request{Path: location})
	return api != nil && api.Spec.Service == nil
}

// AcceptMetadata asks for an object without its content.
const AcceptMetadata = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata"

// ListOne asks for the metadata of a collection's first object.
func ListOne(collection schema.GroupVersionResource, namespace string) kube.Request {
	return kube.Request{Path: resource.Path(collection, namespace), Query: url.Values{"limit": {"1"}}, Accept: AcceptMetadata + "List"}
}

// First reads the reply to ListOne.
func First(reply *kube.Reply) (metav1.ObjectMeta, bool) {
	var list metav1.PartialObjectMetadataList
	if json.Unmarshal(reply.Body, &list) != nil || len(list.Items) == 0 {
		return metav1.ObjectMeta{}, false
	}
	return list.Items[0].ObjectMeta, true
}
