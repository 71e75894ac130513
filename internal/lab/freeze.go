package lab

// Freeze stops the controllers and kube-proxy, so that nothing reacts to changes until the control plane next restarts.
func (l *Lab) Freeze() {
	l.stop(controllerManager)
	l.stop(kubeProxy)
}
