package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
	"github.com/kubeplumb/plumb/internal/negspec"
)

func init() {
	register("neg-1000", "1,000 new Services in 3 zones, then changes among them; the cloud is a fake", negAtScale)
	register("neg-ingresses", "changes to one Service as its Ingresses grow; the cloud is a fake", negAmongIngresses)
}

const (
	// negWriteQuota is a minute's writes.
	negWriteQuota = 4000
	negMetrics    = "127.0.0.1:9090"
)

var negCloud = fakecompute.Config{
	OperationTime: time.Second, Latency: 20 * time.Millisecond, WriteQuota: negWriteQuota, ReadQuota: 2 * negWriteQuota,
	MaxOperations: 500, Strict: true,
}

// negBench is plumb-controller with its default periods. The benchmark writes the slices itself, to know when each changes.
type negBench struct {
	*neglab.Env
	slices []*discoveryv1.EndpointSlice
}

func (b *bench) withNEGs(ctx context.Context, run func(*negBench) error) error {
	world, err := neglab.New(ctx, b.Lab, negCloud)
	if err != nil {
		return err
	}
	defer world.Close()
	var log strings.Builder
	controller := world.Controller(ctx, b.built("plumb-controller"), "--metrics-bind-address="+negMetrics)
	controller.Stderr = &log
	if err := controller.Start(); err != nil {
		return err
	}
	err = lab.Eventually(ctx, func(context.Context) error {
		return negExpect(len(world.Cloud.Calls()) > 0, "the controller has not started")
	})
	if err == nil {
		err = run(&negBench{Env: world})
	}
	_ = controller.Process.Kill() // It fails only if the controller has ended already.
	_ = controller.Wait()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, log.String()[max(0, log.Len()-2000):])
	}
	return negExpect(len(world.Cloud.Violations()) == 0, "the discovery document does not allow %q", world.Cloud.Violations())
}

func negExpect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func negEndpoint(zone string) discoveryv1.Endpoint {
	ip := neglab.NewIP(zone)
	return discoveryv1.Endpoint{Addresses: []string{ip}, NodeName: new(neglab.VM(zone)), TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: "pod-" + ip}}
}

func negService(i int, annotation string) *corev1.Service {
	service := neglab.Service(metav1.NamespaceDefault, fmt.Sprint("app-", i), annotation)
	service.Spec.Selector, service.Spec.ClusterIP = nil, corev1.ClusterIPNone
	return service
}

func negInParallel(n int, do func(i int) error) error {
	var all errgroup.Group
	all.SetLimit(8)
	for i := range n {
		all.Go(func() error { return do(i) })
	}
	return all.Wait()
}

// install makes Services with an endpoint in each zone.
func (n *negBench) install(ctx context.Context, services int, annotation string) error {
	n.slices = make([]*discoveryv1.EndpointSlice, services)
	return negInParallel(services, func(i int) error {
		service := negService(i, annotation)
		n.slices[i] = &discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name, Labels: map[string]string{discoveryv1.LabelServiceName: service.Name}},
			AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}},
		}
		for _, zone := range neglab.Zones {
			n.slices[i].Endpoints = append(n.slices[i].Endpoints, negEndpoint(zone))
		}
		return n.Create(ctx, service, n.slices[i])
	})
}

// converge returns when each Service's status names NEGs that hold exactly its endpoints.
func (n *negBench) converge(ctx context.Context) error {
	want := map[string]string{}
	for _, slice := range n.slices {
		for _, endpoint := range slice.Endpoints {
			want[endpoint.Addresses[0]] = slice.Name
		}
	}
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		held := 0
		for _, group := range n.Cloud.Groups() {
			held += len(group.Endpoints)
		}
		if held == len(want) && n.Cloud.Running() == 0 {
			break
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d endpoints are attached, not %d", held, len(want))
		}
	}
	return lab.Eventually(ctx, func(ctx context.Context) error {
		list, err := n.Client.CoreV1().Services(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		owners := map[string]string{}
		for _, service := range list.Items {
			if status, _ := negspec.ParseStatus(service.Annotations[negspec.StatusAnnotation]); slices.Equal(status.Zones, neglab.Zones) {
				owners[status.Groups[80]] = service.Name
			}
		}
		for ref, group := range n.Cloud.Groups() {
			for endpoint := range group.Endpoints {
				if owner := owners[ref.Name]; owner == "" || owner != want[endpoint.IP] {
					return fmt.Errorf("%s, in the status of %q, holds %s", ref, owner, endpoint)
				}
			}
		}
		return nil
	})
}

// churn adds an endpoint to one Service after another. From the second half on, it takes the oldest away.
// It returns the time from just before each write of a slice until the cloud had the call, and all calls made.
func (n *negBench) churn(ctx context.Context, changes int) (lags durations, calls []fakecompute.Call, _ error) {
	earlier, written := len(n.Cloud.Calls()), map[string]time.Time{}
	key := func(method, ip string) string { return method + " " + ip }
	for i := range changes {
		slice := n.slices[i%len(n.slices)]
		if i < changes/2 {
			slice.Endpoints = append(slice.Endpoints, negEndpoint(neglab.Zones[i%3]))
			written[key(fakecompute.Attach, slice.Endpoints[len(slice.Endpoints)-1].Addresses[0])] = time.Now()
		} else {
			written[key(fakecompute.Detach, slice.Endpoints[0].Addresses[0])] = time.Now()
			slice.Endpoints = slice.Endpoints[1:]
		}
		if _, err := n.Client.DiscoveryV1().EndpointSlices(slice.Namespace).Update(ctx, slice, metav1.UpdateOptions{}); err != nil {
			return nil, nil, err
		}
		time.Sleep(40 * time.Millisecond)
	}
	err := n.converge(ctx)
	calls = n.Cloud.Calls()[earlier:]
	for _, call := range calls {
		for _, endpoint := range call.Endpoints {
			if at, first := written[key(call.Method, endpoint.IP)]; first {
				lags = append(lags, call.At.Sub(at))
				delete(written, key(call.Method, endpoint.IP))
			}
		}
	}
	return lags, calls, errors.Join(err, negExpect(len(written) == 0, "%d changes never reached the cloud", len(written)))
}

func negCount(calls []fakecompute.Call, counts func(fakecompute.Call) bool) (n float64) {
	for _, call := range calls {
		if counts(call) {
			n++
		}
	}
	return n
}

func negAtScale(ctx context.Context, b *bench) error {
	const services, changes = 1000, 500
	return b.withNEGs(ctx, func(n *negBench) error {
		b.progress("creating %d Services", services)
		began := time.Now()
		if err := errors.Join(n.install(ctx, services, neglab.Exposed80), n.converge(ctx)); err != nil {
			return err
		}
		took := time.Since(began).Seconds()
		// Each NEG needs an insert and an attach.
		operations := float64(2 * services * len(neglab.Zones))
		// The quota is full at the start, so the last operation cannot begin before this many refills.
		floor := (math.Ceil(operations/negWriteQuota) - 1) * time.Minute.Seconds()
		note("from the first Service to the last endpoint and status", fmt.Sprintf("%.1f s", took))
		note(fmt.Sprintf("%.0f operations at a quota of %d writes a minute", operations, negWriteQuota), fmt.Sprintf("%.1f s", floor))
		atMost("longer than the quota allows", took/floor, 1.5, times)
		note("requests refused for their rate", count.of(negCount(n.Cloud.Calls(), func(c fakecompute.Call) bool { return c.Status == http.StatusForbidden })))
		// A model, not a run: ingress-gce polls each operation at least once, and limits those polls.
		atLeast("faster than a model of ingress-gce, defaults: 10 polls/s", max(floor, operations/10)/took, 2, times)
		atLeast("the same, with its reference manifest: 5 polls/s", max(floor, operations/5)/took, 2, times)

		b.progress("changing endpoints")
		lags, calls, err := n.churn(ctx, changes)
		if err != nil {
			return err
		}
		slices.Sort(lags)
		note(fmt.Sprintf("from a slice's write to its call, %d changes", changes), lags.String())
		atMost("at the 99th percentile", inMilliseconds(lags[len(lags)*99/100]), 100, milliseconds)
		atMost("mutations for each change", negCount(calls, fakecompute.Call.Mutates)/changes, 1, "%.2f")
		atMost("gets and lists of a NEG, in all", negCount(calls, func(c fakecompute.Call) bool {
			return c.Method == fakecompute.Get || c.Method == fakecompute.ListEndpoints
		}), 0, count)
		note("waits for each change", fmt.Sprintf("%.2f", negCount(calls, func(c fakecompute.Call) bool { return c.Method == fakecompute.Wait })/changes))
		note("pages listed by garbage collection meanwhile", count.of(negCount(calls, func(c fakecompute.Call) bool { return c.Method == fakecompute.ListGroups })))
		return nil
	})
}

// negSpent reads one of the controller's own counters.
func negSpent(metric string) (float64, error) {
	response, err := http.Get("http://" + negMetrics + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	found := regexp.MustCompile(`(?m)^` + metric + ` (.*)$`).FindSubmatch(page)
	if err != nil || found == nil {
		return 0, errors.Join(err, fmt.Errorf("no metric %s", metric))
	}
	return strconv.ParseFloat(string(found[1]), 64)
}

func negAmongIngresses(ctx context.Context, b *bench) error {
	const changes, many = 200, 5000
	return b.withNEGs(ctx, func(n *negBench) error {
		if err := n.install(ctx, 1, `{"ingress":true}`); err != nil {
			return err
		}
		var cpu []float64
		for _, span := range [][2]int{{0, 1}, {1, many}} {
			b.progress("naming the Service in %d Ingresses", span[1])
			err := negInParallel(span[1]-span[0], func(i int) error {
				ingress := neglab.Ingress(fmt.Sprint("route-", span[0]+i), negService(0, ""), intstr.FromInt32(80))
				_, err := n.Client.NetworkingV1().Ingresses(ingress.Namespace).Create(ctx, ingress, metav1.CreateOptions{})
				return err
			})
			if err = errors.Join(err, n.converge(ctx)); err != nil {
				return err
			}
			time.Sleep(2 * time.Second)
			before, errBefore := negSpent("process_cpu_seconds_total")
			lags, _, err := n.churn(ctx, changes)
			after, errAfter := negSpent("process_cpu_seconds_total")
			if err := errors.Join(errBefore, err, errAfter); err != nil {
				return err
			}
			cpu = append(cpu, (after-before)*1000/changes)
			note(fmt.Sprintf("Ingresses: %d; CPU for a change, and time to its call", span[1]), fmt.Sprintf("%.2f ms, %s", cpu[len(cpu)-1], lags))
		}
		atMost("more CPU among many", cpu[1]/cpu[0], 1.25, times)
		return nil
	})
}
