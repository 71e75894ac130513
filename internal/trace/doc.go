// Package trace follows a reference hop by hop, and stops at the first hop that fails:
//
//	reference → Service → port → endpoints → connection → TLS → answer
//
// A [Kind] decodes one kind of referrer and checks it. Its Check function gets a [Pass], calls the hops that all kinds
// share, such as [Pass.Backend], adds hops of its own, and reports each [Result]. A hop returns a [Finding], or nil if it passed.
//
// The trace does no I/O. It asks the state and the probes, which answer from what they have and record what they lack.
// The engine fetches that and runs the check again. Results are final once a pass lacked nothing.
package trace
