// Command webhook runs cert-manager's webhook server with cert-manager's flags.
package main

import (
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/cert-manager/cert-manager/internal/webhook"
	"github.com/cert-manager/cert-manager/pkg/logs"
	"github.com/cert-manager/cert-manager/pkg/webhook/options"
)

func main() {
	config, err := options.NewWebhookConfiguration()
	if err != nil {
		klog.Exit(err)
	}
	options.AddConfigFlags(pflag.CommandLine, config)
	pflag.Parse()
	logs.InitLogs()
	if err := logs.ValidateAndApply(&config.Logging); err != nil {
		klog.Exit(err)
	}
	ctrl.SetLogger(logs.Log)

	server, err := webhook.NewCertManagerWebhookServer(logs.Log, *config)
	if err != nil {
		klog.Exit(err)
	}
	if err := server.Run(ctrl.SetupSignalHandler()); err != nil {
		klog.Exit(err)
	}
}
