//go:build !linux

package cli

// stopCredentialPlugins needs Linux's /proc. Elsewhere a plugin that hangs outlives plumb.
func stopCredentialPlugins() {}
