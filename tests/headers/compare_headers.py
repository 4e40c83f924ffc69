"""Usage: compare_headers.py SOURCE_DIR COMPILER FLAG...

Much of the runtime casts its enums to the driver's, or copies a struct field by field. Either
still compiles when a newer toolkit adds a value or a field, so this reads the toolkit's headers,
and fails on each one that nobody has looked at.
"""
import difflib
import functools
import pathlib
import re
import subprocess
import sys

HEADERS = ["cuda.h", "cudaEGL.h", "cudaGL.h", "cuda_egl_interop.h", "cuda_gl_interop.h"]

# Enums that reach the driver as they are, by a cast or inside a struct.
MIRRORED = {
    "cudaAccessProperty": "CUaccessProperty",
    "cudaAsyncNotificationType": "CUasyncNotificationType",
    "cudaAtomicOperation": "CUatomicOperation",
    "cudaAtomicOperationCapability": "CUatomicOperationCapability",
    "cudaClusterSchedulingPolicy": "CUclusterSchedulingPolicy",
    "cudaComputeMode": "CUcomputemode",
    "cudaDevResourceType": "CUdevResourceType",
    "cudaDevSmResourceGroup_flags": "CUdevSmResourceGroup_flags",
    "cudaDevSmResourceSplitByCount_flags": "CUdevSmResourceSplitByCount_flags",
    "cudaDevWorkqueueConfigScope": "CUdevWorkqueueConfigScope",
    "cudaDeviceAttr": "CUdevice_attribute",
    "cudaDeviceNumaConfig": "CUdeviceNumaConfig",
    "cudaDeviceP2PAttr": "CUdevice_P2PAttribute",
    "cudaDriverEntryPointQueryResult": "CUdriverProcAddressQueryResult",
    "cudaEglColorFormat": "CUeglColorFormat",
    "cudaEglFrameType": "CUeglFrameType",
    "cudaEglResourceLocationFlags": "CUeglResourceLocationFlags",
    "cudaExternalMemoryHandleType": "CUexternalMemoryHandleType",
    "cudaExternalSemaphoreHandleType": "CUexternalSemaphoreHandleType",
    "cudaFlushGPUDirectRDMAWritesOptions": "CUflushGPUDirectRDMAWritesOptions",
    "cudaFlushGPUDirectRDMAWritesScope": "CUflushGPUDirectRDMAWritesScope",
    "cudaFlushGPUDirectRDMAWritesTarget": "CUflushGPUDirectRDMAWritesTarget",
    "cudaFuncCache": "CUfunc_cache",
    "cudaGLDeviceList": "CUGLDeviceList",
    "cudaGLMapFlags": "CUGLmap_flags",
    "cudaGPUDirectRDMAWritesOrdering": "CUGPUDirectRDMAWritesOrdering",
    "cudaGetDriverEntryPointFlags": "CUdriverProcAddress_flags",
    "cudaGraphChildGraphNodeOwnership": "CUgraphChildGraphNodeOwnership",
    "cudaGraphConditionalNodeType": "CUgraphConditionalNodeType",
    "cudaGraphDebugDotFlags": "CUgraphDebugDot_flags",
    "cudaGraphDependencyType": "CUgraphDependencyType",
    "cudaGraphExecUpdateResult": "CUgraphExecUpdateResult",
    "cudaGraphInstantiateFlags": "CUgraphInstantiate_flags",
    "cudaGraphInstantiateResult": "CUgraphInstantiateResult",
    "cudaGraphMemAttributeType": "CUgraphMem_attribute",
    "cudaGraphNodeType": "CUgraphNodeType",
    "cudaGraphRecaptureStatus": "CUgraphRecaptureStatus",
    "cudaGraphicsCubeFace": "CUarray_cubemap_face",
    "cudaGraphicsMapFlags": "CUgraphicsMapResourceFlags",
    "cudaGraphicsRegisterFlags": "CUgraphicsRegisterFlags",
    "cudaHostTaskSyncMode": "CUhostTaskSyncMode",
    "cudaJitOption": "CUjit_option",
    "cudaJit_CacheMode": "CUjit_cacheMode",
    "cudaJit_Fallback": "CUjit_fallback",
    "cudaLaunchAttributeID": "CUlaunchAttributeID",
    "cudaLaunchAttributePortableClusterMode": "CUlaunchAttributePortableClusterMode",
    "cudaLaunchMemSyncDomain": "CUlaunchMemSyncDomain",
    "cudaLibraryOption": "CUlibraryOption",
    "cudaLimit": "CUlimit",
    "cudaLogLevel": "CUlogLevel",
    "cudaMemAccessFlags": "CUmemAccess_flags",
    "cudaMemAllocationHandleType": "CUmemAllocationHandleType",
    "cudaMemAllocationType": "CUmemAllocationType",
    "cudaMemLocationType": "CUmemLocationType",
    "cudaMemPoolAttr": "CUmemPool_attribute",
    "cudaMemRangeAttribute": "CUmem_range_attribute",
    "cudaMemcpy3DOperandType": "CUmemcpy3DOperandType",
    "cudaMemcpyFlags": "CUmemcpyFlags",
    "cudaMemcpySrcAccessOrder": "CUmemcpySrcAccessOrder",
    "cudaMemoryAdvise": "CUmem_advise",
    "cudaResourceType": "CUresourcetype",
    "cudaResourceViewFormat": "CUresourceViewFormat",
    "cudaSharedCarveout": "CUshared_carveout",
    "cudaSharedMemConfig": "CUsharedconfig",
    "cudaSharedMemoryMode": "CUsharedMemoryMode",
    "cudaStreamCaptureMode": "CUstreamCaptureMode",
    "cudaStreamCaptureStatus": "CUstreamCaptureStatus",
    "cudaStreamUpdateCaptureDependenciesFlags": "CUstreamUpdateCaptureDependencies_flags",
    "cudaSynchronizationPolicy": "CUsynchronizationPolicy",
    "cudaTextureAddressMode": "CUaddress_mode",
    "cudaTextureFilterMode": "CUfilter_mode",
    "cudaUserObjectFlags": "CUuserObject_flags",
    "cudaUserObjectRetainFlags": "CUuserObjectRetain_flags",
}

# Values whose names in the driver are too unlike to be recognised.
RENAMED = {
    "cudaDevAttrHostRegisterReadOnlySupported":
        "CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED",
    "cudaSharedMemBankSizeFourByte": "CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE",
    **{f"cudaDevAttrMaxTexture3D{side}Alt":
       f"CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_{side.upper()}_ALTERNATE"
       for side in ("Width", "Height", "Depth")},
    **{f"cudaResViewFormat{sign}{kind}{count}": f"CU_RES_VIEW_FORMAT_{sign[0]}INT_{count}X{bits}"
       for sign in ("Signed", "Unsigned")
       for kind, bits in (("Char", 8), ("Short", 16), ("Int", 32))
       for count in (1, 2, 4)},
    **{f"cudaResViewFormat{kind}{count}": f"CU_RES_VIEW_FORMAT_FLOAT_{count}X{bits}"
       for kind, bits in (("Half", 16), ("Float", 32))
       for count in (1, 2, 4)},
}

# Enums and structs that the source converts, and so has to name each value or field of.
CONVERTED = {
    "CUlaunchAttributeID": "src/layers/queue/accepted.cc",
    "cudaChannelFormatKind": "src/convert/format.cc",
    "cudaDeviceProp": "src/runtime/properties.cc src/versions/properties.h",
    "cudaError": "src/errors/errors.cc",
    "cudaFuncAttribute": "src/convert/function_attribute.h",
    "cudaFuncAttributes": "src/runtime/function_attributes.cc",
    "cudaGraphConditionalHandleFlags": "src/api/graph_node.cc",
    "cudaGraphNodeType": "src/convert/graph_node.h src/runtime/graph_node.cc",
    "cudaKernelFunctionType": "src/convert/graph_node.h src/runtime/graph_node.cc",
    "cudaKernelNodeParams": "src/convert/graph_node.h src/runtime/graph_node.cc",
    "cudaKernelNodeParamsV2": "src/convert/graph_node.h src/runtime/graph_node.cc",
    "cudaLaunchConfig_st": "src/convert/launch_config.h",
    "cudaMemcpy3DParms": "src/convert/shaped_copy.cc src/runtime/shaped_copy.cc",
    "cudaMemcpy3DPeerParms": "src/convert/shaped_copy.cc src/runtime/shaped_copy.cc",
    "cudaMemcpyKind": "src/runtime/copy.cc",
    "cudaMemoryType": "src/api/memory.cc",
    "cudaPointerAttributes": "src/api/memory.cc",
    "cudaResourceDesc": "src/convert/texture.cc",
    "cudaTextureDesc": "src/convert/texture.cc",
    "cudaTextureReadMode": "src/convert/texture.cc",
}

# Enums that no function of the host's runtime takes or gives.
UNUSED = {
    "cudaCGScope", "cudaDataType_t", "cudaEmulationMantissaControl_t",
    "cudaEmulationSpecialValuesSupport_t", "cudaEmulationStrategy_t", "cudaFabricOpStatusInfo",
    "cudaFabricOpStatusSource", "cudaGraphKernelNodeField", "cudaRoundMode",
    "cudaSurfaceBoundaryMode", "cudaSurfaceFormatMode",
}

# Values and fields that stand for nothing: ends of enums, padding, a mode that no driver has any
# more, and what only Windows fills in.
NOTHING = re.compile(
    r"[rR]eserved|^unused$|^luid|^cuda(DevAttr|FuncAttribute|MemAllocationType)Max$"
    r"|^cudaGraphNodeTypeCount$|^cudaChannelFormatKindNone$|^cudaKernelFunctionTypeUnspecified$"
    r"|^cudaComputeModeExclusive$")


def read_enums(text):
    """Gives each enum's values by name. The driver's go by their typedefs."""
    enums, known = {}, {}
    for tag, body, typedef in re.findall(r"\benum\s+(\w*)\s*\{([^}]*)\}\s*(\w*)", text):
        values, value = {}, -1
        for name, expression in re.findall(r"(\w+)\s*(?:=([^,]*))?(?:,|$)", body.strip()):
            python = re.sub(r"(?<=[0-9])[uU]\b", "", " ".join(expression.split()))
            value = values[name] = known[name] = eval(python, {}, known) if python else value + 1
        name = typedef if typedef.startswith("CU") else tag or typedef
        enums[re.sub("_enum$", "", name)] = values
    return enums


def read_fields(text, struct):
    start = re.search(rf"\bstruct\s+{struct}\s*\{{", text)
    if not start:
        return []
    end, depth = start.end(), 1
    while depth:
        depth += {"{": 1, "}": -1}.get(text[end], 0)
        end += 1
    return re.findall(r"(\w+)\s*(?:\[[^\]]*\])?\s*;", text[start.end():end])


def plain(name):
    return name.replace("_", "").lower().replace("maximum", "max")


@functools.cache
def most_alike(name, others):
    by_plain_name = {plain(other): other for other in others}
    return by_plain_name[difflib.get_close_matches(plain(name), by_plain_name, 1, cutoff=0)[0]]


def check_mirror(ours, theirs):
    """The driver's value with the same number has to be the one whose name is most alike."""
    for name, value in ours.items():
        twin = RENAMED.get(name) or most_alike(name, tuple(theirs))
        if value != theirs[twin] and not NOTHING.search(name):
            same = [other for other in theirs if theirs[other] == value]
            yield f"{name} would pass as {same or 'nothing'}, but looks like {twin}"


def check_queue(text, root):
    """The queue has to wrap each form of a host function, and of a capture's beginning."""
    files = "src/layers/families.h src/layers/queue/streams.cc"
    source = "".join((root / file).read_text() for file in files.split())
    for name in set(re.findall(r"CUresult\s+(cuLaunchHostFunc\w*|cuStreamBegin\w*)", text)):
        if not re.search(rf"driver::{name.replace('Capture_v2', 'Capture')}\b", source):
            yield f"{name} is new: wrap it in one of {files}"


def check(text, root):
    yield from check_queue(text, root)
    enums = read_enums(text)
    for enum, values in enums.items():
        if enum in MIRRORED:
            yield from check_mirror(values, enums[MIRRORED[enum]])
        elif enum.startswith("cuda") and enum not in CONVERTED and enum not in UNUSED:
            yield f"enum {enum} is new: say here whether it is mirrored, converted or unused"
    for kind, files in CONVERTED.items():
        source = "".join((root / file).read_text() for file in files.split())
        for name in enums.get(kind) or read_fields(text, kind):
            if not NOTHING.search(name) and not re.search(rf"\b{name}\b", source):
                yield f"{kind} has {name}, which {files} does not mention"


def main():
    root = pathlib.Path(sys.argv[1])
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    text = subprocess.run([*sys.argv[2:], "-E", "-P", "-x", "c++", "-"], input=includes, text=True,
                          stdout=subprocess.PIPE, check=True).stdout
    text = re.sub(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)", "", text)
    faults = list(check(text, root))

    # The comparison has to be able to fail: on a value that means something else to the driver,
    # on a new field, attribute or host function, and on a new enum.
    for old, new in [("cudaLimitStackSize", "cudaLimitShmemSize = 1, cudaLimitStackSize"),
                     ("int numRegs;", "int numRegs; int planted;"),
                     ("CU_LAUNCH_ATTRIBUTE_IGNORE", "CU_PLANTED = 99, CU_LAUNCH_ATTRIBUTE_IGNORE"),
                     ("CUresult cuInit", "CUresult cuLaunchHostFunc_v9(); CUresult cuInit"),
                     ("enum cudaLimit", "enum cudaPlanted { cudaOne }; enum cudaLimit")]:
        planted = re.sub(old.replace(" ", r"\s+"), new, text, count=1)
        if len(list(check(planted, root))) != len(faults) + 1:
            faults.append(f"a planted fault went unnoticed: {new}")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
