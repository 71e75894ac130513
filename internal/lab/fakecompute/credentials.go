package fakecompute

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"sync"

	"golang.org/x/oauth2"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
)

const accessToken = "fake-token"

// Network and Subnetwork are the names that the fake's clients are set up with.
const (
	Network    = "lab"
	Subnetwork = "lab-nodes"
)

// ClientConfig is for a client in this process. Its token is fixed, so it looks for no credentials.
func (s *Server) ClientConfig() gce.Config {
	return gce.Config{
		Project: Project, Network: Network, Subnetwork: Subnetwork, Endpoint: s.Endpoint,
		Tokens: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: accessToken}),
	}
}

var accountKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// WriteCredentials writes a service account's key file whose tokens come from the fake.
// With GOOGLE_APPLICATION_CREDENTIALS naming it, a client never looks for a metadata server.
func (s *Server) WriteCredentials(path string) error {
	key, err := accountKey()
	if err != nil {
		return err
	}
	file, err := json.Marshal(map[string]string{
		"type": "service_account", "project_id": Project, "client_email": "neg@" + Project + ".invalid", "token_uri": s.http.URL + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, file, 0o600)
}

// serveToken checks the form of a grant, not its signature.
func serveToken(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" || r.PostFormValue("assertion") == "" {
		reply{http.StatusBadRequest, []byte(`{"error":"invalid_grant"}`)}.write(w)
		return
	}
	reply{http.StatusOK, fmt.Appendf(nil, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, accessToken)}.write(w)
}
