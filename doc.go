// Package plumb follows the references that Kubernetes objects make to Services
// (APIServices, admission and conversion webhooks, Ingresses, Gateway API routes) down to every
// replica, and names the root cause where nothing answers.
//
// It talks only to the API server, stores nothing in the cluster, prints
// nothing, and is safe to call from several goroutines.
package plumb
