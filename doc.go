// Package plumb follows the references that Kubernetes objects make to Services
// (APIServices, admission and conversion webhooks, Ingresses, Gateway API routes) down to every
// replica, and names the root cause where nothing answers.
//
//   - [Check] traces a cluster once, and [CheckFiles] manifests, alone or as if applied to a cluster.
//   - [Wait] returns when the next request will work.
//   - [Why] explains an object or an error message, hop by hop.
//   - [Impact] says what deleting an object or draining a node would break.
//
// Each returns a [finding.Report]. A fault in the cluster is a result in it; an error means that the job was not done.
//
// Unless an option allows more, it connects only to the API server. It stores nothing in the cluster,
// prints nothing, and is safe to call from several goroutines.
package plumb
