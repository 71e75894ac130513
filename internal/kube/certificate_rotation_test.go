package kube

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// writeCertificate puts a new certificate and its key in one file.
func writeCertificate(t *testing.T, path string, serial int64) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	both := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	both = append(both, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(certificateErr, keyErr, os.WriteFile(path, both, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestALongRunningClientReloadsARotatedCertificate(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].SerialNumber.String())
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	path := filepath.Join(t.TempDir(), "client.pem")
	writeCertificate(t, path, 1)
	files := rest.TLSClientConfig{Insecure: true, CertFile: path, KeyFile: path}
	client, err := NewLasting(&rest.Config{Host: server.URL, TLSClientConfig: files})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	writeCertificate(t, path, 2)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if reply, err := client.Do(t.Context(), Request{Path: "/"}); err == nil && string(reply.Body) == "2" {
			return
		}
	}
	t.Error("the client keeps its first certificate")
}
