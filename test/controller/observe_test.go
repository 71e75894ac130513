package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
)

func getAPIService(ctx context.Context, name string) (*apiregistrationv1.APIService, error) {
	api := &apiregistrationv1.APIService{}
	return api, admin.Get(ctx, client.ObjectKey{Name: name}, api)
}

func conditionOf(
	api *apiregistrationv1.APIService, conditionType apiregistrationv1.APIServiceConditionType,
) apiregistrationv1.APIServiceCondition {
	for _, c := range api.Status.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return apiregistrationv1.APIServiceCondition{}
}

// awaitServing takes the condition as "Status Reason", and words of its message.
func awaitServing(t *testing.T, name, want string, words ...string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		api, err := getAPIService(ctx, name)
		if err != nil {
			return err
		}
		all := api.Status.Conditions
		if len(all) != 2 || all[1].Type != "Serving" || string(all[1].Status)+" "+all[1].Reason != want {
			return fmt.Errorf("%s has %+v, and should end with Serving %s", name, all, want)
		}
		return contains(all[1].Message, words...)
	})
}

func getHealth(ctx context.Context) (*v1alpha1.ReferenceHealth, error) {
	health := &v1alpha1.ReferenceHealth{}
	return health, admin.Get(ctx, client.ObjectKey{Name: v1alpha1.ReferenceHealthName}, health)
}

func awaitHealth(t *testing.T, check func(*v1alpha1.ReferenceHealthStatus) error) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		health, err := getHealth(ctx)
		if err != nil {
			return err
		}
		return check(&health.Status)
	})
}

// hasCondition takes the condition as "Status Reason", and words for each line of its message.
func hasCondition(conditions []metav1.Condition, conditionType, want string, lines ...string) error {
	c := meta.FindStatusCondition(conditions, conditionType)
	if c == nil || string(c.Status)+" "+c.Reason != want {
		return fmt.Errorf("%s is %+v, not %s", conditionType, c, want)
	}
	got := strings.Split(c.Message, "\n")
	if len(lines) > 0 && len(got) != len(lines) || !slices.IsSorted(got) {
		return fmt.Errorf("want %d sorted lines, got %q", len(lines), got)
	}
	for i, line := range lines {
		if err := contains(got[i], line); err != nil {
			return err
		}
	}
	return nil
}

func awaitWebhooks(t *testing.T, conditionType, want string, lines ...string) {
	t.Helper()
	awaitHealth(t, func(status *v1alpha1.ReferenceHealthStatus) error {
		return hasCondition(status.Conditions, conditionType, want, lines...)
	})
}

// eventReasons returns those of the events about an object, sorted.
func eventReasons(ctx context.Context, name string) (reasons []string, _ error) {
	var events corev1.EventList
	err := admin.List(ctx, &events, client.MatchingFields{"involvedObject.name": name, "source": "plumb-controller"})
	for _, event := range events.Items {
		reasons = append(reasons, event.Reason)
	}
	slices.Sort(reasons)
	return reasons, err
}

// awaitEvents waits for exactly these events.
func awaitEvents(t *testing.T, name string, want ...string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		got, err := eventReasons(ctx, name)
		if err == nil && !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			err = fmt.Errorf("%s has the events %v, not %v", name, got, want)
		}
		return err
	})
}

// awaitProbes returns when a replica has had so many more requests. It stands in for the passing of time.
func awaitProbes(t *testing.T, replica *lab.Replica, more int) {
	t.Helper()
	want := len(replica.Requests()) + more
	eventually(t, func(context.Context) error {
		if got := len(replica.Requests()); got < want {
			return fmt.Errorf("%d requests, not yet %d", got, want)
		}
		return nil
	})
}
