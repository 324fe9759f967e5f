"The version of the C library that is loaded."
version()::VersionNumber = VersionNumber(unsafe_string(C.aw_version()))

"""
    set!(name, value)

Changes one of the library's settings, such as `"find_mode"`, for this process. `nothing` withdraws
the change.
"""
function set!(name::AbstractString, value::Union{AbstractString,Symbol,Integer,Nothing})::Nothing
    return check(C.aw_setting_set(name, isnothing(value) ? C_NULL : string(value)))
end
