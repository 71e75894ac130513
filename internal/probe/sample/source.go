// Package sample makes up requests that a webhook's rules match: reviews for its replicas, and dry runs for the API server.
package sample

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/memo"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Name is the name of every made-up object and user.
const Name = "plumb-probe"

// lookupTimeout is how long one look-up may take. A failed one only lowers the evidence.
const lookupTimeout = 10 * time.Second

// Source makes the requests. It reads what it needs from the cluster, such as discovery and schemas, and caches each reply.
type Source struct {
	client *kube.Client
	// home is the namespace in which the user most likely has rights.
	home    string
	replies memo.Map[string, []byte]
	failed  atomic.Bool
}

// NewSource returns a source that prefers the namespace home.
func NewSource(client *kube.Client, home string) *Source { return &Source{client: client, home: home} }

// Failed reports whether a look-up failed for a passing reason, so that the source may have missed a possible dry run.
func (s *Source) Failed() bool { return s.failed.Load() }

// lookUp reads and decodes a document, or returns nil if it cannot.
func lookUp[T any](ctx context.Context, s *Source, request kube.Request) *T {
	key := request.Accept + " " + request.Path + "?" + request.Query.Encode()
	body := s.replies.Get(key, func() []byte { return s.fetch(ctx, request) })
	document := new(T)
	if json.Unmarshal(body, document) != nil {
		return nil
	}
	return document
}

// fetch returns the body of a successful reply, or nil.
func (s *Source) fetch(ctx context.Context, request kube.Request) []byte {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var reply *kube.Reply
	err := kube.Unthrottled(ctx, lookupTimeout, func() (err error) {
		reply, err = s.client.Do(ctx, request)
		return err
	})
	if err != nil || isTransient(request, reply) {
		s.failed.Store(true)
		return nil
	}
	if !reply.OK() {
		return nil
	}
	return reply.Body
}

// isTransient reports whether a reply is an error of the API server's own, which a later try may not meet.
func isTransient(request kube.Request, reply *kube.Reply) bool {
	// A conversion webhook's error lasts, and is another reference's fault.
	if bytes.Contains(reply.Body, []byte("conversion webhook for ")) {
		return false
	}
	switch reply.Code {
	case http.StatusTooManyRequests:
		return true
	case http.StatusInternalServerError, http.StatusGatewayTimeout:
		// The API server has its own discovery in memory, so an error there is an aggregated API's.
		isDiscovery, _ := path.Match("/apis/*/*", request.Path)
		return !isDiscovery
	}
	return false
}

// AcceptMetadata asks for an object without its content.
const AcceptMetadata = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata"

// ListOne asks for the metadata of a collection's first object.
func ListOne(collection schema.GroupVersionResource, namespace string) kube.Request {
	return kube.Request{Path: resource.Path(collection, namespace), Query: url.Values{"limit": {"1"}}, Accept: AcceptMetadata + "List"}
}

// First returns the object in the reply to ListOne, and whether there is one.
func First(reply *kube.Reply) (metav1.ObjectMeta, bool) {
	var list metav1.PartialObjectMetadataList
	if json.Unmarshal(reply.Body, &list) != nil || len(list.Items) == 0 {
		return metav1.ObjectMeta{}, false
	}
	return list.Items[0].ObjectMeta, true
}
