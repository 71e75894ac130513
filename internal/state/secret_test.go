package state

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAKeyIsWrongForEveryCertificateButItsOwn(t *testing.T) {
	var keys []crypto.Signer
	for range 2 {
		byRSA, rsaErr := rsa.GenerateKey(rand.Reader, 1024)
		byECDSA, ecdsaErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		_, byEd25519, edErr := ed25519.GenerateKey(rand.Reader)
		if err := errors.Join(rsaErr, ecdsaErr, edErr); err != nil {
			t.Fatal(err)
		}
		keys = append(keys, byRSA, byECDSA, byEd25519)
	}
	for i, owner := range keys {
		for j, key := range keys {
			certificate, certificateErr := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, owner.Public(), owner)
			private, keyErr := x509.MarshalPKCS8PrivateKey(key)
			if err := errors.Join(certificateErr, keyErr); err != nil {
				t.Fatal(err)
			}
			chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
			alone := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
			for layout, file := range map[string]string{"alone": string(alone), "after the certificate": string(chain) + string(alone)} {
				secret := newSecret(&corev1.Secret{Data: map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: []byte(file)}})
				if secret.WrongKey != (i != j) {
					t.Errorf("certificate %d (%T) with key %d (%T) %s: WrongKey is %t", i, owner, j, key, layout, secret.WrongKey)
				}
			}
		}
	}
}
