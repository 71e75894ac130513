package main

import (
	"context"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

// installTraefik installs one with two replicas.
func (b *bench) installTraefik(ctx context.Context) (*web.Controller, error) {
	b.progress("installing Traefik")
	traefik := web.NewTraefik(b.Lab, "traefik")
	return traefik, traefik.Install(ctx)
}

func hostName(i int) string { return fmt.Sprintf("host-%d.example.com", i) }

// installHosts installs Traefik and an Ingress for each host. Those are dealt out to Services that all select a site's two pods.
func (b *bench) installHosts(ctx context.Context, hosts, services int) (*web.Site, error) {
	traefik, err := b.installTraefik(ctx)
	if err != nil {
		return nil, err
	}
	site := traefik.NewSite("shop")
	site.Ingress, site.Deployment.Spec.Replicas = nil, new(int32(2))
	serviceName := func(i int) string { return fmt.Sprint("backend-", i%services) }
	for i := range services {
		service := site.Service.DeepCopy()
		service.Name = serviceName(i)
		site.Extra = append(site.Extra, service)
	}
	// A running Traefik would build its whole configuration again for each new Ingress.
	if err := traefik.Scale(ctx, 0); err != nil {
		return nil, err
	}
	if err := site.Install(ctx); err != nil {
		return nil, err
	}
	b.progress("creating %d Ingresses", hosts)
	group, writes := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range hosts {
		ingress := site.NewIngress(fmt.Sprint("host-", i), hostName(i), "/")
		ingress.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Name = serviceName(i)
		group.Go(func() error { return b.createWithAddress(writes, ingress, traefik.Address) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := traefik.Scale(ctx, 2); err != nil {
		return nil, err
	}
	return site, traefik.Await(ctx, "http://"+hostName(hosts-1), http.StatusOK)
}

// createWithAddress writes the status that Traefik would, which writes only a few each second.
func (b *bench) createWithAddress(ctx context.Context, ingress *networkingv1.Ingress, address string) error {
	if err := b.Create(ctx, ingress); err != nil {
		return err
	}
	var status networkingv1.IngressStatus
	status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: address}}
	return b.Patch(ctx, ingress, map[string]networkingv1.IngressStatus{"status": status}, "status")
}

// servedEndToEnd verifies that a report has so many Ingresses, and that the app of each answered through the controller.
func servedEndToEnd(ingresses int) func(*finding.Report) error {
	return func(report *finding.Report) error {
		if err := exactly(ingresses, "Ingress", finding.Healthy, "")(report); err != nil {
			return err
		}
		for _, result := range report.Results {
			if result.Kind == "Ingress" && result.Evidence != finding.EndToEnd {
				return fmt.Errorf("%s has only the evidence %s: %v", result.Name, result.Evidence, report.Summary.Notes)
			}
		}
		return nil
	}
}
