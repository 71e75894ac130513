package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	apiregistrationhelper "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"
)

// ErrSkipped means that a request succeeded without the backend's answer.
var ErrSkipped = errors.New("the request passed without an answer from the backend")

// ErrStaleDiscovery means that an aggregated API answered, but that clients
// which go by discovery do not find it.
var ErrStaleDiscovery = errors.New("stale discovery")

// Call makes the API server use the app's backend once, as a real client
// would: a write, an aggregated GET, a converting read, or services/proxy for
// each backend of an Ingress. It returns nil if the backend answered, which a
// webhook also does by denying. It stores nothing.
func (a *App) Call(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 12*time.Second)
	defer cancel()
	switch a.Kind {
	case APIService:
		return a.callAggregated(ctx)
	case Conversion:
		return a.callConverter(ctx)
	case Ingress:
		return a.callIngressBackends(ctx)
	default:
		return a.callWebhook(ctx)
	}
}

func dryRun(request *rest.Request) *rest.Request {
	return request.Param("dryRun", metav1.DryRunAll).MaxRetries(0)
}

func (a *App) callWebhook(ctx context.Context) error {
	request := a.lab.request("POST", a.Sample).Body(encode(a.Sample))
	if rules := a.Webhooks[0].Rules; len(rules) > 0 {
		switch rules[0].Operations[0] {
		case admissionregistrationv1.Update:
			request = a.lab.request("PUT", a.Sample, a.Sample.GetName()).Body(encode(a.Sample))
		case admissionregistrationv1.Delete:
			request = a.lab.request("DELETE", a.Sample, a.Sample.GetName())
		}
	}
	result := dryRun(request).Do(ctx)
	if err := result.Error(); err != nil {
		if strings.Contains(err.Error(), fmt.Sprintf("admission webhook %q denied the request", a.Webhooks[0].Name)) {
			return nil
		}
		return err
	}
	if !slices.ContainsFunc(result.Warnings(), func(w utilnet.WarningHeader) bool { return w.Text == admitted }) {
		return ErrSkipped
	}
	return nil
}

// FailedOpen reports whether the API server has tried the app's first webhook
// and let a request pass when the call failed.
func (a *App) FailedOpen(ctx context.Context) (bool, error) {
	metrics, err := answer(a.lab.raw("GET", "/metrics").Do(ctx))
	if err != nil {
		return false, err
	}
	return regexp.Match(`apiserver_admission_webhook_fail_open_count\{name="`+regexp.QuoteMeta(a.Webhooks[0].Name)+`"`, metrics)
}

func (a *App) callAggregated(ctx context.Context) error {
	spec := a.APIService.Spec
	body, err := answer(a.lab.raw("GET", "/apis", spec.Group, spec.Version).MaxRetries(0).Do(ctx))
	if err != nil {
		// The error of a 503 gives no cause: that is in the body or the condition.
		text, _ := apierrors.StatusCause(err, metav1.CauseTypeUnexpectedServerResponse)
		return fmt.Errorf("%w: %s [%s]", err, text.Message, a.availability(ctx))
	}
	if err := json.Unmarshal(body, &metav1.APIResourceList{}); err != nil {
		return fmt.Errorf("undecodable discovery: %w", err)
	}
	return a.lab.checkDiscovery(ctx, spec.Group)
}

func (a *App) availability(ctx context.Context) string {
	service := &apiregistrationv1.APIService{ObjectMeta: metav1.ObjectMeta{Name: a.APIService.Name}}
	if err := a.lab.Get(ctx, service); err != nil {
		return err.Error()
	}
	condition := apiregistrationhelper.GetAPIServiceConditionByType(service, apiregistrationv1.Available)
	if condition == nil {
		return "no Available condition"
	}
	return condition.Reason + ": " + condition.Message
}

// checkDiscovery fails where clients would not find the group's resources.
func (l *Lab) checkDiscovery(ctx context.Context, group string) error {
	body, err := answer(l.raw("GET", "/apis").SetHeader("Accept", discovery.AcceptV2+","+discovery.AcceptV1).Do(ctx))
	if err != nil {
		return err
	}
	// An API server without aggregated discovery sends a list with no items.
	var list apidiscoveryv2.APIGroupDiscoveryList
	if err := json.Unmarshal(body, &list); err != nil || len(list.Items) == 0 {
		return err
	}
	for _, item := range list.Items {
		if item.Name == group && item.Versions[0].Freshness == apidiscoveryv2.DiscoveryFreshnessCurrent {
			return nil
		}
	}
	return fmt.Errorf("%w of %s", ErrStaleDiscovery, group)
}

// callConverter uses the oldest served version. With no object to read, it
// writes one.
func (a *App) callConverter(ctx context.Context) error {
	var widget Object
	for _, version := range a.CRD.Spec.Versions {
		if version.Served {
			widget = a.widget(version.Name)
		}
	}
	if a.Sample == nil {
		return dryRun(a.lab.request("POST", widget).Body(encode(widget))).Do(ctx).Error()
	}
	err := a.lab.request("GET", widget, widget.GetName()).MaxRetries(0).Do(ctx).Error()
	if err == nil && kindOf(widget) == kindOf(a.Sample) {
		return ErrSkipped
	}
	return err
}

func (a *App) callIngressBackends(ctx context.Context) error {
	backends := []*networkingv1.IngressBackend{a.Ingress.Spec.DefaultBackend}
	for _, rule := range a.Ingress.Spec.Rules {
		if rule.HTTP != nil {
			for _, path := range rule.HTTP.Paths {
				backends = append(backends, &path.Backend)
			}
		}
	}
	var errs []error
	for _, backend := range backends {
		if backend != nil && backend.Service != nil {
			port := cmp.Or(backend.Service.Port.Name, strconv.Itoa(int(backend.Service.Port.Number)))
			location := fmt.Sprintf("/api/v1/namespaces/%s/services/%s:%s/proxy/", a.Name, backend.Service.Name, port)
			errs = append(errs, a.lab.raw("GET", location).MaxRetries(0).Do(ctx).Error())
		}
	}
	return errors.Join(errs...)
}
