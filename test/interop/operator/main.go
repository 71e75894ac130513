// Command operator serves a Widget's defaulting, validating and conversion
// webhooks with controller-runtime, wired as a Kubebuilder project is.
package main

import (
	"crypto/tls"
	"flag"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func main() {
	certificates := flag.String("webhook-cert-path", "", "the directory with tls.crt and tls.key")
	flag.Parse()
	ctrl.SetLogger(klog.Background())
	if err := run(*certificates); err != nil {
		klog.Exit(err)
	}
}

func run(certificates string) error {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: group, Version: "v1", Kind: "Widget"}, &widgetV1{})
	scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: group, Version: "v2", Kind: "Widget"}, &widgetV2{})
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:                 scheme,
		HealthProbeBindAddress: ":8081",
		// It watches the files. The scaffold turns HTTP/2 off.
		WebhookServer: webhook.NewServer(webhook.Options{CertDir: certificates, TLSOpts: []func(*tls.Config){
			func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} },
		}}),
	})
	if err != nil {
		return err
	}
	if os.Getenv("ENABLE_WEBHOOKS") != "false" {
		if err := ctrl.NewWebhookManagedBy(manager, &widgetV1{}).WithDefaulter(policy{}).WithValidator(policy{}).Complete(); err != nil {
			return err
		}
	}
	// As in the scaffold, readiness says nothing of the webhook server.
	if err := manager.AddReadyzCheck("readyz", healthz.Ping); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
