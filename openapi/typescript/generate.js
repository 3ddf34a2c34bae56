// Writes pcr-service.d.ts. This is a script because the generator's command cannot type uploads.
import { writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";
import ts from "typescript";

const types = await openapiTS(new URL("../openapi.json", import.meta.url), {
  defaultNonNullable: false, // or a caller would have to send every option that has a default
  rootTypes: true, // `FitRequest`, beside `components["schemas"]["FitRequest"]`
  rootTypesNoSchemaPrefix: true,
  transform: (schema) =>
    schema.format === "binary" ? ts.factory.createTypeReferenceNode("Blob") : undefined,
});
await writeFile(new URL("pcr-service.d.ts", import.meta.url), astToString(types));
