package finding

import "strings"

// Entry describes one reason.
type Entry struct {
	Reason Reason
	// Stage is the step of the trace that gives the reason, and Hop is its name.
	Stage Stage
	Hop   string
	// Wait says what plumb wait does when it finds this reason.
	Wait WaitRule
	// Meaning says what plumb saw, Causes what usually causes it, and Fix what to do.
	Meaning, Causes, Fix string
}

// WaitRule says whether waiting can end a fault.
type WaitRule string

const (
	// Holds means that a wait continues, because the fault is normal during an install or a rotation.
	Holds WaitRule = "keeps waiting"
	// NeedsFix means that a wait continues, but the fault will not go away until someone changes something.
	NeedsFix WaitRule = "keeps waiting until someone fixes it"
	// Passes means that a wait reports the finding and succeeds, as long as it makes no request fail.
	Passes WaitRule = "passes, unless it makes requests fail"
	// PassesIfIdle means that a wait succeeds only if the verdict is Idle.
	PassesIfIdle WaitRule = "passes if it is Idle"
)

// Lookup finds a reason's entry by its name, in any letter case.
func Lookup(name string) (Entry, bool) {
	for _, entry := range Catalogue() {
		if strings.EqualFold(name, string(entry.Reason)) {
			return entry, true
		}
	}
	return Entry{}, false
}

// Catalogue returns every reason's entry, in the order of the trace.
func Catalogue() []Entry {
	all := entries()
	for i := range all {
		all[i].Hop = all[i].Stage.String()
	}
	return all
}

func entries() []Entry {
	return []Entry{
		{
			Reason: ObjectNotFound, Stage: StageReferrer, Wait: Holds,
			Meaning: "The object to wait for does not exist, is being deleted or is a CRD that is not established; or the label selector " +
				"matches nothing. Only wait reports this.",
			Causes: "It has not been applied yet, or the name, namespace or selector is wrong.",
			Fix:    "Apply it, or correct the arguments of plumb wait.",
		},
		{
			Reason: CABundleMissing, Stage: StageReferrer, Wait: Holds,
			Meaning: "The caBundle is empty, so the API server trusts only its host's system roots, and those do not verify the backend.",
			Causes: "An injector has not run, is not installed, or names a source that does not exist; or a re-apply wiped the bundle that a " +
				"one-time Job wrote.",
			Fix: "Put the CA that signed the serving certificate in the caBundle, or repair what injects it.",
		},
		{
			Reason: CABundleInvalid, Stage: StageReferrer, Wait: NeedsFix,
			Meaning: "The caBundle, or the ConfigMap of a BackendTLSPolicy, contains no valid certificate, so the caller cannot verify the backend.",
			Causes:  "A chart's placeholder that no injector replaced, or a value that was base64-encoded twice.",
			Fix:     "Replace the caBundle with the PEM form of the CA, base64-encoded once.",
		},
		{
			Reason: CABundleExpired, Stage: StageReferrer, Wait: NeedsFix,
			Meaning: "The CA that the backend's certificate chains to has expired. An expired CA is not a fault if the bundle also has a valid " +
				"one for the backend.",
			Causes: "Only the serving certificate was renewed, or a CA created at install time expired.",
			Fix:    "Issue a new CA and serving certificate, update the caBundle, and restart the pods.",
		},
		{
			Reason: SecretNotFound, Stage: StageReferrer, Wait: Holds,
			Meaning: "An Ingress or a Gateway's listener names a Secret that does not exist, for TLS or in an annotation. A TLS entry that " +
				"names no Secret is not a fault.",
			Causes: "The certificate has not been issued, or the Secret is in another namespace.",
			Fix:    "Create the Secret, or correct the name in spec.tls, certificateRefs or the annotation.",
		},
		{
			Reason: IngressClassNotFound, Stage: StageReferrer, Wait: Holds,
			Meaning: "An Ingress has no address, and its ingressClassName names no IngressClass.",
			Causes:  "A misspelled class, or a controller that is not installed.",
			Fix:     "Use a class that exists, or install its controller.",
		},
		{
			Reason: NoAddress, Stage: StageReferrer, Wait: Holds,
			Meaning: "An Ingress has no IP or hostname in its status. That is Broken when other Ingresses of its class have one, and otherwise " +
				"Unverified, since some controllers publish none. A Gateway that is not programmed because it has no address is Broken.",
			Causes: "The controller rejected the Ingress, has not reconciled it yet, or does not watch its namespace or class.",
			Fix:    "Read the Ingress's events and its controller's log.",
		},
		{
			Reason: SelfLockOut, Stage: StageReferrer, Wait: Passes,
			Meaning: "A webhook that fails closed intercepts a request that its own backend needs in order to start, alone or in a cycle with " +
				"other webhooks. That is AtRisk while the backend is up, and Broken once it is down.",
			Causes: "Its rules and selectors match its own pods, their scheduling, ReplicaSets or EndpointSlices, leases, nodes, or the " +
				"network plugin's pods.",
			Fix: "Exclude those namespaces in the namespaceSelector, and nodes in the rules or matchConditions. A webhook cannot block a " +
				"change to its own configuration.",
		},
		{
			Reason: ReferenceNotFound, Stage: StageReferrer, Wait: Holds,
			Meaning: "An annotation, a filter or a BackendTLSPolicy names a Middleware, a TLSOption or a ConfigMap that does not exist.",
			Causes:  "It is not applied yet or is in another namespace, or a Traefik annotation lacks the form NAMESPACE-NAME@kubernetescrd.",
			Fix:     "Create the object, or correct its name.",
		},
		{
			Reason: RouteConflict, Stage: StageReferrer, Wait: Holds,
			Meaning: "Another rule, of this object or of one in any namespace, claims the same host and match for a different backend. " +
				"The rule that loses is Broken. If the winner is not known, both are Degraded. Canaries and deliberate merges are no conflict.",
			Causes: "A copied manifest, a second release with the same values, or an old object that a rename left behind.",
			Fix:    "Remove one of the two rules, or give each a host or path of its own.",
		},
		{
			Reason: NoMatchingParent, Stage: StageParent, Wait: Holds,
			Meaning: "A route's parentRef names a Gateway or a ListenerSet that does not exist, or a section or port that its parent does not have.",
			Causes:  "The parentRef lacks the Gateway's namespace, a listener was renamed, or the Gateway is not applied yet.",
			Fix:     "Correct the parentRef, or create what it names.",
		},
		{
			Reason: NotAllowedByListeners, Stage: StageParent, Wait: NeedsFix,
			Meaning: "No listener that the parentRef selects allows a route of this kind from this namespace, or the Gateway does not allow " +
				"the route's ListenerSet.",
			Causes: "By default a listener allows only its own namespace, and a Gateway no ListenerSet; a namespace lacks a label; or the " +
				"protocol is for another kind of route.",
			Fix: "Widen allowedRoutes or allowedListeners, label the namespace, or name another listener.",
		},
		{
			Reason: NoMatchingListenerHostname, Stage: StageParent, Wait: NeedsFix,
			Meaning: "None of a route's hostnames matches that of a listener which allows it.",
			Causes:  "A misspelled host, or a bare domain under a wildcard listener, which covers only the names below it.",
			Fix:     "Correct the route's hostnames, or add a listener for them.",
		},
		{
			Reason: GatewayNotProgrammed, Stage: StageParent, Wait: Holds,
			Meaning: "The current status of a route's Gateway, ListenerSet or listener says that it is not accepted or not programmed. It is " +
				"Degraded when another listener still serves the route.",
			Causes: "The proxy or load balancer is not up, a port is taken, listeners conflict, or the controller does not support a setting.",
			Fix:    "Fix the cause given by the status condition in the message.",
		},
		{
			Reason: RouteRejected, Stage: StageParent, Wait: Holds,
			Meaning: "A controller says that it rejected or could not apply a route, a rule, a reference or a BackendTLSPolicy, or that its " +
				"health check of a backend fails. Or a rule is of a sort that its controller is known never to serve.",
			Causes: "A filter, a path pattern or a kind of backend that the controller does not support, or a canary without a main Ingress.",
			Fix:    "Fix the cause that the message gives.",
		},
		{
			Reason: NotReconciled, Stage: StageParent, Wait: Holds,
			Meaning: "The status of a route or its Gateway is about an earlier generation, or is still pending. That is Unverified, whether " +
				"the old status was good or bad.",
			Causes: "The object was just changed, or its controller has stopped.",
			Fix:    "If it persists, read the controller's log.",
		},
		{
			Reason: NoStatus, Stage: StageParent, Wait: Holds,
			Meaning: "No controller has written a status for a route under this parent, or for its Gateway; or the route has no parent. That " +
				"is Unverified, since some controllers write none. With --allow-no-address, a wait accepts it.",
			Causes: "No controller serves the Gateway's class or watches the namespace, or it has not reconciled the object yet.",
			Fix:    "Check the Gateway's gatewayClassName, and that its controller runs.",
		},
		{
			Reason: ControllerNotReady, Stage: StageController, Wait: Holds,
			Meaning: "The ingress controller or gateway has no ready replica, or some of its replicas do not answer.",
			Causes:  "It is scaled to zero, crashing or unscheduled. Its address stays in every status all the same.",
			Fix:     "Bring the controller's pods back. Every host that it serves recovers with them.",
		},
		{
			Reason: RouteNotServed, Stage: StageController, Wait: Holds,
			Meaning: "The controller answers as it does for a host that it does not know, while the backend itself answers differently.",
			Causes:  "The controller has not loaded the rule yet, or has rejected it, as for a missing middleware or a bad annotation.",
			Fix:     "Look in the controller's log for the object's name.",
		},
		{
			Reason: NoBackend, Stage: StageService, Wait: NeedsFix,
			Meaning: "A route's rule has no backend with a weight above 0, and no redirect or extension to answer instead, so its requests fail.",
			Causes:  "backendRefs is missing, or is indented into a rule of its own.",
			Fix:     "Give the rule a backend. For a rule that is meant to reject requests, list this reason in the ignore annotation.",
		},
		{
			Reason: RefNotPermitted, Stage: StageService, Wait: Holds,
			Meaning: "A route's backend or a listener's Secret is in another namespace, and no ReferenceGrant in that namespace allows it.",
			Causes:  "The grant is missing, is in the referrer's namespace, or is for another kind or name.",
			Fix:     "Create a ReferenceGrant in the namespace of that backend or Secret.",
		},
		{
			Reason: ServiceNotFound, Stage: StageService, Wait: Holds,
			Meaning: "The Service does not exist. A second read confirmed it.",
			Causes:  "An uninstall left the referrer behind, or the name or namespace is wrong.",
			Fix:     "Correct the reference, install the backend again, or remove the leftover.",
		},
		{
			Reason: ServiceHeadless, Stage: StageService, Wait: NeedsFix,
			Meaning: "The Service has no cluster IP. The API server can call it only when started with --enable-aggregator-routing, which no " +
				"object shows, so without a real call this is Unverified. Behind an Ingress, headless is fine.",
			Causes: "A StatefulSet's governing Service was reused for a webhook or an APIService.",
			Fix:    "Point the reference at a Service that has a cluster IP.",
		},
		{
			Reason: ServicePortNotFound, Stage: StageService, Wait: NeedsFix,
			Meaning: "The Service has no port with that number or name for TCP or, behind a UDPRoute, for UDP.",
			Causes:  "The reference gives the container's port instead of the Service's, or relies on the default of 443.",
			Fix:     "Use one of the Service's ports, or add the port to the Service.",
		},
		{
			Reason: SelectorMatchesNoPods, Stage: StageEndpoints, Wait: Holds,
			Meaning: "No pod in the Service's namespace has all the labels in its selector.",
			Causes:  "A label differs, the workload is gone, or its pods cannot be created.",
			Fix:     "Make the selector and the pod template's labels agree, or find out why the workload has no pods.",
		},
		{
			Reason: PodsNotReady, Stage: StageEndpoints, Wait: Holds,
			Meaning: "The Service selects pods and none is ready, or it sends traffic to pods that are not ready or no longer exist. While " +
				"other pods are ready, those that are not ready and get no traffic count as a rollout and not as a fault.",
			Causes: "A workload that is still creating its pods, a crash loop, an image that cannot be pulled, no node to run on, " +
				"a failing readiness probe, or a readiness gate that nothing sets.",
			Fix: "Fix the pod's problem that the message describes.",
		},
		{
			Reason: TargetPortNotFound, Stage: StageEndpoints, Wait: NeedsFix,
			Meaning: "The Service has ready endpoints, but none for this port.",
			Causes: "The targetPort is a name that no container declares, or a hand-written EndpointSlice names its port differently from the " +
				"Service.",
			Fix: "Use the container's port name or number as the targetPort, or rename the EndpointSlice's port.",
		},
		{
			Reason: NoEndpoints, Stage: StageEndpoints, Wait: Holds,
			Meaning: "The Service has no ready endpoint, and its pods do not explain why.",
			Causes: "It has no selector and nothing wrote its EndpointSlices, the EndpointSlice controller is not running, or plumb is not " +
				"allowed to read pods.",
			Fix: "Give the Service a selector or an EndpointSlice, or check kube-controller-manager.",
		},
		{
			Reason: ScaledToZero, Stage: StageEndpoints, Wait: PassesIfIdle,
			Meaning: "The workload behind the Service is scaled to zero replicas. That is Idle behind an Ingress or a route, and Broken for a " +
				"webhook or an APIService, which the API server keeps calling.",
			Causes: "An autoscaler or a person scaled it down.",
			Fix:    "Scale it up, or remove the webhook or APIService while it is down.",
		},
		{
			Reason: RolloutUnderWay, Stage: StageEndpoints, Wait: Holds,
			Meaning: "Pods that get traffic are about to be replaced, so their answers say nothing about the new ones. Only wait reports this.",
			Causes:  "A Deployment, StatefulSet or DaemonSet was just changed, or its new pods do not become ready.",
			Fix:     "Let the rollout finish, or fix the new pods.",
		},
		{
			Reason: ConnectionRefused, Stage: StageConnection, Wait: Holds,
			Meaning: "A ready replica refuses connections on the target port.",
			Causes:  "The targetPort is wrong, the readiness probe tests another port, or only the leader listens.",
			Fix:     "Point the targetPort at the port that the process listens on, and make the readiness probe test it.",
		},
		{
			Reason: UnreachableFromAPIServer, Stage: StageConnection, Wait: Holds,
			Meaning: "The API server cannot connect to the backend.",
			Causes: "A firewall or NetworkPolicy, a pod network that the control plane is not on, a tunnel without agents, an HTTP proxy in " +
				"the API server's environment, a process bound to localhost, or a cluster IP that is not routed.",
			Fix: "Let the control plane reach the pods on the target port, which is often not the Service's port.",
		},
		{
			Reason: UnreachableFromController, Stage: StageConnection, Wait: Holds,
			Meaning: "The replica answers plumb, and a request through the controller does not get to it.",
			Causes:  "The app listens on localhost only, or a firewall, a mesh or the pod network is in the way.",
			Fix:     "Make the app listen on 0.0.0.0, or open the way from the controller's pods to its port.",
		},
		{
			Reason: BlockedByNetworkPolicy, Stage: StageConnection, Wait: Holds,
			Meaning: "NetworkPolicies do not let the controller's pods reach the replica. It is Unverified unless a request fails too, " +
				"since not every network plugin enforces them.",
			Causes: "A default-deny policy, and no rule for the controller's namespace or for the pods' own port.",
			Fix:    "Add a rule that admits the controller's pods to the targetPort, or lets them out to it.",
		},
		{
			Reason: UnexpectedTLS, Stage: StageTLS, Wait: NeedsFix,
			Meaning: "The replica speaks TLS on a port to which the controller sends plain HTTP.",
			Causes:  "The targetPort is the app's HTTPS port, or the annotation or BackendTLSPolicy that asks for TLS is missing.",
			Fix:     "Point the Service at the app's plain port, or tell the controller to use TLS.",
		},
		{
			Reason: NotTLS, Stage: StageTLS, Wait: NeedsFix,
			Meaning: "The port answers, but not with TLS. The API server speaks only HTTPS to backends.",
			Causes:  "The targetPort is the metrics or health port, or the server started without a certificate.",
			Fix:     "Point the targetPort at the HTTPS port.",
		},
		{
			Reason: TLSHandshakeFailed, Stage: StageTLS, Wait: Holds,
			Meaning: "The TLS handshake ends before a request can be sent. Requiring a client certificate is a fault only if it makes the API " +
				"server's own call fail.",
			Causes: "The server has no certificate loaded, does not support TLS 1.2 or later, refuses HTTP/1.1 or requires a client " +
				"certificate; or a mesh sidecar intercepts the port.",
			Fix: "Read the backend's log for the handshake error.",
		},
		{
			Reason: CertificateExpired, Stage: StageTLS, Wait: NeedsFix,
			Meaning: "The certificate that a replica serves, or that is in an Ingress's or a listener's Secret, has expired.",
			Causes:  "Renewal failed, or the process still serves the certificate that it loaded at start.",
			Fix:     "Renew the certificate, and restart pods that do not reload it.",
		},
		{
			Reason: CertificateNotYetValid, Stage: StageTLS, Wait: Holds,
			Meaning: "The certificate's validity starts in the future.",
			Causes:  "The issuer's clock is ahead.",
			Fix:     "Correct the clock, and issue the certificate again.",
		},
		{
			Reason: CertificateExpiring, Stage: StageTLS, Wait: Passes,
			Meaning: "A certificate in the chain is in the last sixth of its life and within 30 days of its end. " +
				"Where its owner is known to renew later, as Kyverno does, that renewal is overdue.",
			Causes: "Renewal has stalled, or the process has not loaded the renewed certificate.",
			Fix:    "Renew it now, and restart pods that do not reload it.",
		},
		{
			Reason: CertificateNameMismatch, Stage: StageTLS, Wait: NeedsFix,
			Meaning: "The certificate does not cover the name that its caller checks: NAME.NAMESPACE.svc for a Service, an Ingress's TLS " +
				"hosts, or a route's hostnames. A common name does not count.",
			Causes: "It was issued for another Service or namespace, or only for the cluster.local form; or the kubelet or a sidecar answers " +
				"on that port.",
			Fix: "Issue the certificate with that name among its DNS names.",
		},
		{
			Reason: CertificateUntrusted, Stage: StageTLS, Wait: Holds,
			Meaning: "The served certificate does not chain to a CA in the caBundle, or a site's Secret lacks the intermediate of a public CA.",
			Causes:  "A rotation updated only one side, each replica generates its own CA, or an intermediate is not served.",
			Fix:     "Make the caBundle and the served certificate come from one CA, and restart stale replicas. For a site, store the full chain.",
		},
		{
			Reason: CertificateInvalid, Stage: StageTLS, Wait: NeedsFix,
			Meaning: "The certificate does not parse, is not for server authentication, has a weak signature, or does not match its private key.",
			Causes:  "A client certificate used as a serving one, SHA-1, or a damaged Secret.",
			Fix:     "Issue a new serving certificate.",
		},
		{
			Reason: PathNotFound, Stage: StageAnswer, Wait: NeedsFix,
			Meaning: "The webhook's server answers 404 on the configured path.",
			Causes:  "The configuration and the image are of different versions, or the path is misspelled.",
			Fix:     "Use a path that the server handles.",
		},
		{
			Reason: ResponseTimeout, Stage: StageAnswer, Wait: Holds,
			Meaning: "The replica accepts the connection, but does not answer within the caller's timeout.",
			Causes:  "It is overloaded or deadlocked, or waits for something that is down.",
			Fix:     "Read the backend's log and CPU throttling; raise timeoutSeconds only if it is merely slow.",
		},
		{
			Reason: BadResponse, Stage: StageAnswer, Wait: Holds,
			Meaning: "The API server would reject the webhook's reply. A denial is a working webhook. An error in reply to plumb's made-up " +
				"object is Unverified, unless a real object gets it too or other replicas handle the same object.",
			Causes: "A missing uid, kind or apiVersion, a patch without its type, a body that is not JSON, or a handler that crashes.",
			Fix:    "Read the backend's log, and answer with the review that was sent, under the same uid.",
		},
		{
			Reason: DiscoveryFailed, Stage: StageAnswer, Wait: Holds,
			Meaning: "An aggregated API gives a bad answer to discovery, or the API server lists it as unavailable or stale.",
			Causes:  "The server does not serve this group and version, rejects the aggregator's client certificate, or is failing.",
			Fix:     "Read the backend's log, and check its --requestheader-* settings and RBAC.",
		},
		{
			Reason: NEGAnnotationInvalid, Stage: StageNEG, Wait: NeedsFix,
			Meaning: "A Service's annotation cloud.google.com/neg is not valid, or has an unknown key. Only check reports this.",
			Causes: "Broken JSON, a misspelled key, a port's name instead of its number, or a custom name that is invalid or is combined with " +
				"ingress: true.",
			Fix: "Correct the annotation.",
		},
		{
			Reason: NEGStatusMissing, Stage: StageNEG, Wait: Holds,
			Meaning: "A Service asks for network endpoint groups, and has no annotation cloud.google.com/neg-status. Only check reports this.",
			Causes:  "No NEG controller runs, it has not reconciled the Service yet, or the cloud refuses to create one of the groups.",
			Fix:     "Run a NEG controller, and read the Service's events.",
		},
		{
			Reason: NEGStatusStale, Stage: StageNEG, Wait: Holds,
			Meaning: "A Service's annotation cloud.google.com/neg-status has other ports or names than it asks for, or lacks a zone. Only " +
				"check reports this.",
			Causes: "The NEG controller has stopped or cannot create a new group, or the annotation was copied from another Service.",
			Fix:    "Check that the NEG controller runs, and read the Service's events.",
		},
		{
			Reason: Forbidden, Stage: StageAccess, Wait: Holds,
			Meaning: "plumb is not allowed to read an object that the trace needs, so the result is Unverified.",
			Causes:  "The user's role lacks the permission that the message names.",
			Fix:     "Grant that permission, or run plumb as a user who has it.",
		},
	}
}
