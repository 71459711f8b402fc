// Medplum's FHIR router and R4 validator over its in-memory store, on a free loopback port, which it prints.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import * as core from "@medplum/core";
import { readJson } from "@medplum/definitions";
import { FhirRouter, MemoryRepository, makeSimpleRequest } from "@medplum/fhir-router";

core.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-types.json"));
core.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-resources.json"));
core.indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));
const [router, repository] = [new FhirRouter(), new MemoryRepository()];

async function handle(request) {
  const body = request.method === "POST" ? await json(request) : undefined;
  if (body) core.validateResource(body);
  const asked = makeSimpleRequest(request.method, request.url, body);
  return router.handleRequest({ ...asked, config: { transactions: true } }, repository);
}

const server = createServer(async (request, response) => {
  const [outcome, resource] = await handle(request).catch((error) => [core.normalizeOperationOutcome(error)]);
  response.writeHead(core.getStatus(outcome), { "Content-Type": "application/fhir+json" });
  response.end(JSON.stringify(resource ?? outcome));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
