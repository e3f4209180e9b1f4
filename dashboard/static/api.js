// Highlighting needs inline styles, which the content security policy forbids.
SwaggerUIBundle({ url: "/api/openapi.json", dom_id: "#viewer", syntaxHighlight: false, validatorUrl: null, defaultModelsExpandDepth: 0 });
