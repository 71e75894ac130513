apiVersion: v2
name: plumb
description: Keeps watch over the APIServices, webhooks and Ingresses that name a Service, and manages APIServices
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
home: https://github.com/kubeplumb/plumb
