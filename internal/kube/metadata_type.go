package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeplumb/plumb/internal/resource"
)

// MetadataType finds a custom resource's kind by discovery, for reading only its metadata. It returns nil if the kind is not served.
func (c *Client) MetadataType(ctx context.Context, of schema.GroupResource) (kind *resource.Type, err error) {
	err = c.Retry(ctx, func() error {
		kind, err = c.discoverType(ctx, of)
		return err
	})
	return kind, err
}

func (c *Client) discoverType(ctx context.Context, of schema.GroupResource) (*resource.Type, error) {
	group, err := discovery[metav1.APIGroup](ctx, c, "/apis/"+of.Group)
	if err != nil {
		return nil, err
	}
	// The preferred version comes first.
	for _, version := range group.Versions {
		served := of.WithVersion(version.Version)
		list, err := discovery[metav1.APIResourceList](ctx, c, resource.Prefix(served.GroupVersion()))
		if err != nil {
			return nil, err
		}
		for _, listed := range list.APIResources {
			if listed.Name == of.Resource {
				return &resource.Type{
					GroupVersionResource: served, Kind: listed.Kind, Namespaced: listed.Namespaced,
					New: func() resource.Object { return &metav1.PartialObjectMetadata{} },
				}, nil
			}
		}
	}
	return nil, nil
}
